// One request: which tests it wants, what they are called, and what has been said of them.
'use strict';

const { config, mark, send, sendWithNext } = require('./channel.cjs');

/**
 * @typedef {import('./failure.cjs').Outcome} Outcome
 * @typedef {{ id: string, path: string[] }} Name
 * @typedef {{ tests: string[], skip: string[], ordered: boolean, fail_fast: boolean, switch?: { mode: string } }} Order
 */

/** What a blocked event loop gets on top of a test's own time limit, in seconds, before muster ends it. */
const LEEWAY = 2;

/** @type {{ mark(type: string, id: string): void, optimiseLate(): void } | undefined} Under mutation, the switch. */
const mutants = process.env.MUSTER_SWITCH ? require(process.env.MUSTER_SWITCH) : undefined;
mutants?.optimiseLate();
/** @type {{ mark(type: string, id: string): void } | undefined} Who must hear of each border between tests. */
const follower = config.trace ? require('./tracing.cjs') : mutants;

/** An id and all above it, longest first. @param {string} id */
function lineage(id) {
  const ids = [];
  for (let end = id.length; end > 0; end = id.lastIndexOf('::', end - 1)) ids[ids.length] = id.slice(0, end);
  return ids;
}

/** Names the tests of one file as they are declared. A repeated test gets `#2`, `#3`; suites may share a name. */
class Names {
  /** @type {Map<string, number>} */
  #uses = new Map();

  /** @param {Name} parent @param {string} title @returns {Name} */
  suite(parent, title) {
    const part = title.toWellFormed();
    return { id: `${parent.id}::${part}`, path: parent.path.concat(part) };
  }

  /** @param {Name} parent @param {string} title */
  test(parent, title) {
    const plain = this.suite(parent, title);
    let [name, count] = [plain, this.#uses.get(plain.id) ?? 1];
    while (this.#uses.has(name.id)) name = this.suite(parent, `${title}#${++count}`);
    this.#uses.set(name.id, 1).set(plain.id, count);
    return name;
  }

  /** @param {string} id */
  isTest(id) {
    return this.#uses.has(id);
  }
}

class Session {
  failed = false;
  /** @type {Map<string, number>} The place of each wanted id in the request. */
  #asked = new Map();
  /** @type {Map<string, number>} The same for the ids above them: the first place below. */
  #above = new Map();
  #skip;

  /** @param {Order} order @param {boolean} [listing] Whether to name the tests in place of running them. */
  constructor(order, listing = false) {
    this.order = order;
    this.listing = listing;
    this.#skip = new Set(order.skip);
    order.tests.forEach((id, place) => {
      this.#asked.set(id, place);
      for (const outer of lineage(id)) if (!this.#above.has(outer)) this.#above.set(outer, place);
    });
    /** The files that the ids lie in, in order. */
    this.files = [...new Set(order.tests.map((id) => id.split('::', 1)[0]))];
  }

  /** Whether the failure that ends the batch has come. */
  get decided() {
    return this.failed && this.order.fail_fast;
  }

  /** The first place in the request of anything at, above or below an id. @param {string} id */
  rank(id) {
    return this.#above.get(id) ?? lineage(id).map((outer) => this.#asked.get(outer)).find((place) => place !== undefined);
  }

  /** @param {string} id @param {Names} names */
  wants(id, names) {
    // A test may share its name with a suite. Having run, it does not take that suite along.
    const skips = (/** @type {string} */ outer) => this.#skip.has(outer) && (outer === id || !names.isTest(outer));
    return this.rank(id) !== undefined && !(this.#skip.size > 0 && lineage(id).some(skips));
  }

  /** @param {string} file */
  enter(file) {
    send({ type: 'enter', id: file });
    follower?.mark('enter', file);
  }

  /** @param {string} file */
  leave(file) {
    follower?.mark('leave', file);
    if (!this.decided) send({ type: 'leave', id: file });
  }

  /** @param {Name} name @param {number | null} [milliseconds] The framework's own time limit. */
  start({ id, path }, milliseconds) {
    if (this.listing) return;
    const limited = milliseconds && this.#limits;
    (limited ? sendWithNext : send)({ type: 'start', id, path: path.some((part) => part.includes('::')) ? path : undefined });
    if (limited) this.limit(id, milliseconds);
    follower?.mark('start', id);
  }

  get #limits() {
    return !(this.listing || mutants || config.debug);
  }

  /** Tells of a framework's own time limit, which it cannot enforce on a loop. @param {string} id @param {number | null} milliseconds */
  limit(id, milliseconds) {
    if (this.#limits) send({ type: 'limit', id, seconds: milliseconds ? milliseconds / 1000 + LEEWAY : null });
  }

  /** Gives the result of a test that started. @param {Name} name @param {Outcome} outcome @param {number} [milliseconds] */
  end({ id, path }, outcome, milliseconds) {
    if (this.listing) return send({ type: 'test', id, file: path[0] });
    follower?.mark('end', id);
    this.report(id, outcome, milliseconds);
  }

  /** Gives a result as it is, such as the failure of a file or suite. @param {string} id @param {Outcome} outcome @param {number} [milliseconds] */
  report(id, outcome, milliseconds) {
    this.failed ||= outcome.status === 'failed';
    send({ type: 'end', id, ...outcome, duration: milliseconds && milliseconds / 1000, mark: mutants ? undefined : mark() });
  }
}

/** Under mutation, only the project's own modules are loaded anew. @param {string} path */
const isDependency = (path) => path.includes('/node_modules/') || path.startsWith(__dirname) || path === process.env.MUSTER_SWITCH;

exports.Names = Names;
exports.Session = Session;
exports.isDependency = isDependency;
exports.mutating = Boolean(mutants);
exports.follower = follower;
