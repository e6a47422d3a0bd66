// One file's tests under node:test: their names, which of them run, and their verdicts.
'use strict';

const { config } = require('./channel.cjs');
const { failure } = require('./failure.cjs');
const { Names } = require('./session.cjs');

/**
 * @typedef {import('./failure.cjs').Outcome} Outcome
 * @typedef {import('./session.cjs').Name} Name
 * @typedef {import('./harness.cjs').Observer} Observer
 * @typedef {object} Entry
 * @property {Name} name
 * @property {Entry} [parent]
 * @property {boolean} isSuite
 * @property {'waiting' | 'running' | 'muted' | 'ended'} state
 * @property {boolean} [narrowed] Some test below it is left out.
 * @property {boolean} [needed] Some test below it runs.
 * @property {boolean} [passed]
 */

/** @type {Record<string, string>} */
const KINDS = { hookFailed: 'setup', testTimeoutFailure: 'timeout' };

/** @param {any} test @param {any} error */
function failureOf(test, error = test.error) {
  const cause = error?.code === 'ERR_TEST_FAILURE' && error.cause !== undefined ? error.cause : error;
  const outcome = failure(cause, KINDS[error?.failureType], test.loc && { ...test.loc });
  const hook = error?.failureType === 'hookFailed' ? `${error.message}: ` : '';
  return { ...outcome, message: hook + outcome.message };
}

/** @param {any} test @returns {Outcome} */
function outcomeOf(test) {
  if (test.skipped || test.isTodo) return { status: 'skipped', message: test.message ?? (test.skipped ? undefined : 'todo') };
  if (!test.passed) return failureOf(test);
  return { status: test.expectFailure ? 'xfail' : 'passed' };
}

/** @implements {Observer} */
class NodeFile {
  /** @type {any} node:test's root, once the file has declared a test. */
  root;
  /** @type {Outcome[]} Failures that are no test's. */
  faults = [];
  names = new Names();
  /** @type {Map<any, Entry>} */
  #entries = new Map();
  /** @type {Entry | undefined} The suite whose constructor is running its body. */
  #building;
  /** Whether node:test saw a test or suite fail, which is why it sets an exit code. */
  sawFailure = false;
  /** How many tests have been given a result. */
  results = 0;
  #open = 0;
  #partial = false;

  /** @param {import('./session.cjs').Session} session @param {string} file */
  constructor(session, file) {
    this.session = session;
    /** @type {Entry} */
    this.top = { name: { id: file, path: [file] }, isSuite: true, state: 'running' };
  }

  /** Whether the file has tests, and all have ended. */
  get idle() {
    return this.root !== undefined && this.#open === 0;
  }

  /** @type {Observer['declared']} */
  declared(owner, title, isSuite, create) {
    this.root ??= owner.root;
    if (owner.parent && !this.#entries.has(owner) && this.#building) this.#entries.set(owner, this.#building);
    const parent = this.#entries.get(owner) ?? this.top;
    const name = isSuite ? this.names.suite(parent.name, title) : this.names.test(parent.name, title);
    // The body of a suite always runs, since other tests may count on it.
    const wanted = isSuite || this.session.wants(name.id, this.names);
    for (let outer = /** @type {Entry | undefined} */ (parent); outer && !isSuite; outer = outer.parent) {
      outer[wanted ? 'needed' : 'narrowed'] = true;
    }
    if (!wanted) return undefined;
    /** @type {Entry} */
    const entry = { name, parent, isSuite, state: 'waiting' };
    const outer = this.#building;
    this.#building = entry;
    try {
      const test = create();
      this.#entries.set(test, entry);
      this.#open++;
      return test;
    } finally {
      this.#building = outer;
    }
  }

  /** @param {any} test */
  rank(test) {
    const entry = this.session.order.ordered ? this.#entries.get(test) : undefined;
    return entry?.parent?.isSuite ? (this.session.rank(entry.name.id) ?? 0) : undefined;
  }

  /** @param {any} owner */
  wantsHooks(owner) {
    const entry = this.#entries.get(owner);
    return !this.session.listing && !(entry?.isSuite && entry.narrowed && !entry.needed);
  }

  isPartial() {
    return this.#partial || Boolean(this.top.narrowed);
  }

  /** @param {any} test */
  starting(test) {
    const entry = this.#entries.get(test);
    if (entry?.state !== 'waiting' || entry.isSuite) return;
    if (this.session.decided || this.session.listing) {
      Object.assign(test, { fn() {}, skipped: true, expectedAssertions: undefined });
      entry.state = 'muted';
      return;
    }
    entry.state = 'running';
    // Node 20 applies `--test-timeout` only from the process that starts the files.
    test.timeout ??= config.flags.timeout;
    this.session.start(entry.name, test.timeout);
  }

  /** @param {any} test */
  ended(test) {
    const entry = this.#entries.get(test);
    if (!entry || entry.state === 'ended') return;
    const { name, state } = entry;
    Object.assign(entry, { state: 'ended', passed: test.passed });
    this.#open--;
    this.#partial ||= test.skipped || test.filtered || !test.passed;
    this.sawFailure ||= !test.passed && !test.isTodo && !test.skipped;
    if (test.filtered) return;
    if (entry.isSuite) return this.#suiteEnded(test, name);
    if (this.session.listing) return this.session.end(name, { status: 'passed' });
    if (state === 'muted' || (state === 'waiting' && this.session.decided)) return;
    if (state === 'waiting') this.session.start(name);
    this.results++;
    const outcome = outcomeOf(test);
    if (test.diagnostics.length > 0 && outcome.status === 'failed') outcome.message += `\n\n${test.diagnostics.join('\n')}`;
    this.session.end(name, outcome, Number(test.endTime - test.startTime) / 1e6);
  }

  /** @param {any} suite @param {Name} name */
  #suiteEnded(suite, name) {
    // Tests of a suite that was aborted are dropped by Node without an end.
    for (const [test, entry] of suite.subtests.length > 0 ? [] : this.#entries) if (test.parent === suite && entry.state === 'waiting') this.ended(test);
    if (suite.passed || suite.isTodo || suite.error?.failureType === 'subtestsFailed') return;
    if (!this.session.wants(name.id, this.names)) return;
    // An entry of the suite's own would replace that of a test of the same name.
    if (this.names.isTest(name.id)) this.faults.push(failureOf(suite));
    else this.session.report(name.id, failureOf(suite));
  }

  /** Collects what went wrong outside the tests, or after their results were given. */
  close() {
    for (const [test, entry] of this.#entries) {
      if (entry.passed && !test.passed && !test.isTodo) this.faults.push(failureOf(test));
      if (entry.state === 'ended' || this.session.decided) continue;
      test.fail(new Error('the test had not ended when nothing was left to run'));
      test.endTime ??= test.startTime ??= 0n;
      this.ended(test);
    }
    const { hooks, diagnostics = [] } = this.root ?? {};
    for (const hook of hooks?.after ?? []) if (hook.error) this.faults.push({ ...failureOf(hook), kind: 'setup' });
    for (const text of diagnostics) if (/^(Error|Warning): .* generated asynchronous/.test(text)) this.faults.push(failure(text));
  }
}

exports.NodeFile = NodeFile;
