// What has been said about one request, while a framework runs several files side by side.
'use strict';

const { stripVTControlCharacters } = require('node:util');
const { lineage } = require('./selection.cjs');

/**
 * @typedef {import('./failure.cjs').Outcome} Outcome
 * @typedef {import('./selection.cjs').Wish} Wish
 * @typedef {{ tests: string[], skip: string[], ordered: boolean, fail_fast: boolean, switch?: { mode: string, at_import?: boolean } }} Order
 * @typedef {'stdout' | 'stderr'} Stream
 */

const MARK = process.env.MUSTER_MARK;
const KEPT = 64 * 1024;
const SIGN_OF_LIFE = 50;
const STREAMS = /** @type {const} */ (['stdout', 'stderr']);
const write = {
  stdout: process.stdout.write.bind(process.stdout),
  stderr: process.stderr.write.bind(process.stderr),
};
let marks = 0;

/** The head and tail of a text that may grow without end. */
class Excerpt {
  head = '';
  tail = '';
  cut = 0;

  /** @param {string} text */
  add(text) {
    const room = KEPT - this.head.length;
    this.head += text.slice(0, room);
    this.tail += text.slice(room);
    if (this.tail.length > 2 * KEPT) {
      this.cut += this.tail.length - KEPT;
      this.tail = this.tail.slice(-KEPT);
    }
    return this;
  }

  toString() {
    return this.head + (this.cut ? `\n[${this.cut} characters cut]\n` : '') + this.tail;
  }
}

class Report {
  /** @type {Set<string>} The ids that have their result. */
  ended = new Set();
  /** @type {Map<string, string>} Each running test's file. */
  running = new Map();
  /** @type {Map<string, Wish>} The files to run, in the order asked for. */
  wishes = new Map();
  failed = false;
  /** @type {Set<string>} */
  #open = new Set();
  /** @type {Map<string, Outcome[]>} Failures of a file itself, held until it is left. */
  #faults = new Map();
  /** @type {Map<string, Record<Stream, Excerpt>>} By test, or by file for what no test printed. */
  #output = new Map();
  /** @type {string[] | undefined} */
  #summary;
  #lastSign = 0;
  /** @type {any[] | undefined} What a draft has held back. */
  #held;
  /** @type {Set<string>} The tests that drafts have started. */
  #drafted = new Set();

  /**
   * @param {(message: object) => void} send
   * @param {Order} order
   * @param {Set<string>} files All that the framework would run.
   */
  constructor(send, order, files) {
    this.send = send;
    this.order = order;
    this.files = files;
    this.failFast = order.fail_fast;
    this.ordered = order.ordered;
    const fileOf = (/** @type {string} */ id) => [...lineage(id)].find((above) => files.has(above)) ?? '';
    for (const id of order.tests.includes('') ? files : order.tests) {
      const wish = this.wishes.get(fileOf(id)) ?? { tests: [], skip: [], ordered: order.ordered };
      this.wishes.set(fileOf(id), wish);
      wish.tests.push(id);
    }
    this.wishes.delete('');
    for (const id of order.skip) {
      if (files.has(id)) {
        this.wishes.delete(id);
        send({ type: 'leave', id });
      } else this.wishes.get(fileOf(id))?.skip.push(id);
    }
  }

  /** Whether the batch has had the failure that ends it. */
  get decided() {
    return this.failFast && this.failed;
  }

  /**
   * A report on the same request that keeps its results to itself, and drops the tests' output.
   * @param {string[]} [tests] In place of those asked for.
   * @param {boolean} [timed] Whether the tests' clocks run meanwhile.
   */
  draft(tests = this.order.tests, timed = true) {
    /** @type {any[]} */
    const held = [];
    const hold = (/** @type {any} */ message) => {
      const { type, id } = message;
      if (type === 'end' || type === 'leave') held.push(message);
      if (type === 'enter' || (type === 'start' && timed)) this.send(message);
      if (type === 'start' && timed) this.#drafted.add(id);
      if (type === 'end') this.send({ type: 'pause', id });
    };
    const draft = new Report(hold, { ...this.order, tests }, this.files);
    draft.#held = held;
    return draft;
  }

  /** Gives a draft's results as this report's own. @param {Report} draft */
  adopt(draft) {
    for (const message of draft.#held ?? []) this.send(message);
    [this.ended, this.failed] = [draft.ended, draft.failed];
  }

  /** The wishes that do not simply take a whole file. */
  narrowed() {
    return Object.fromEntries([...this.wishes].filter(([file, wish]) => wish.skip.length || !wish.tests.includes(file)));
  }

  /** How many results each file has given that was asked for whole, and did not fail by itself. */
  counts() {
    const narrowed = this.narrowed();
    const counts = new Map([...this.wishes.keys()].filter((file) => !narrowed[file] && !this.decided && !this.ended.has(file)).map((file) => [file, 0]));
    for (const id of this.ended) {
      const file = [...lineage(id)].find((above) => counts.has(above));
      if (file) counts.set(file, Number(counts.get(file)) + 1);
    }
    return [...counts];
  }

  /** @param {string} file */
  enter(file) {
    this.#open.add(file);
    this.send({ type: 'enter', id: file });
  }

  /** @param {string} file @param {{ id: string, path?: string[] }} test */
  start(file, { id, path }) {
    if (this.ended.has(id) || this.running.has(id) || this.decided) return;
    this.running.set(id, file);
    this.send({ type: 'start', id, path });
  }

  /** Stops a test's clock until it starts again. @param {string} id */
  pause(id) {
    if (this.running.delete(id)) this.send({ type: 'pause', id });
  }

  /** @param {string} owner A test's id, or a file. @param {Stream} stream @param {string} text */
  print(owner, stream, text) {
    if (this.#held) return;
    if (!MARK) return void write[stream](text);
    if (!process.listeners('SIGTERM').includes(this.#lastWords)) process.prependOnceListener('SIGTERM', this.#lastWords);
    const output = this.#output.get(owner) ?? { stdout: new Excerpt(), stderr: new Excerpt() };
    this.#output.set(owner, output);
    output[stream].add(text);
    // muster ends a worker that seems silent, and any message is a sign of life.
    if (this.running.size && performance.now() - this.#lastSign > SIGN_OF_LIFE) this.#point();
  }

  /** On a timeout, what the overdue test printed is the best clue to where it hangs. */
  #lastWords = () => {
    const [[id, file] = ['', '']] = this.running;
    this.#flush(file, id);
    if (process.listenerCount('SIGTERM') === 0) process.kill(process.pid, 'SIGTERM');
  };

  /** Hands on what is held for a test. @param {string} file @param {string} id */
  #flush(file, id) {
    for (const owner of [file, id]) {
      const output = this.#output.get(owner);
      if (output) for (const stream of STREAMS) write[stream](String(output[stream]));
      this.#output.delete(owner);
    }
  }

  /**
   * Gives a result, unless the id has one.
   * @param {string} file @param {string} id @param {Outcome} outcome
   */
  end(file, id, outcome) {
    if (this.ended.has(id) || (this.decided && !this.running.has(id) && outcome.status !== 'failed')) return;
    this.ended.add(id);
    this.running.delete(id);
    this.failed ||= outcome.status === 'failed';
    this.#flush(file, id);
    const mark = MARK && !this.#held ? ++marks : undefined;
    if (mark) for (const stream of STREAMS) write[stream](MARK + mark.toString(16).padStart(8, '0'));
    const message = outcome.message && String(new Excerpt().add(outcome.message));
    this.send({ type: 'end', id, ...outcome, message, mark });
  }

  /** Notes a failure of a file itself, or with the empty id of the whole suite. @param {string} file @param {Outcome} outcome */
  fault(file, outcome) {
    this.#faults.set(file, [...(this.#faults.get(file) ?? []), outcome]);
  }

  /**
   * Fails the running tests of a file whose process died, and leaves all that is reported out of its next
   * try. Says whether there were any.
   * @param {string} file
   */
  crash(file, message = 'the test process died before the test was done') {
    const victims = [...this.running].filter(([, home]) => home === file);
    for (const [id] of victims) this.end(file, id, { status: 'failed', kind: 'crash', message });
    const skip = this.wishes.get(file)?.skip;
    if (victims.length) for (const id of this.ended) if (id.startsWith(`${file}::`)) skip?.push(id);
    return victims.length > 0;
  }

  /** @param {string} file */
  leave(file) {
    this.#open.delete(file);
    if (!this.decided) this.#settle(file);
    this.#output.delete(file);
    if (!this.decided) this.send({ type: 'leave', id: file });
    this.#point();
  }

  /** A fault outside any test is blamed on the group entered last, which should be the one that lingers. */
  #point() {
    this.#lastSign = performance.now();
    const [oldest] = this.#open;
    if (oldest) this.send({ type: 'enter', id: oldest });
  }

  /** @param {string} file */
  #settle(file) {
    const faults = this.#faults.get(file);
    this.#faults.delete(file);
    if (faults) this.end(file, file, { ...faults[0], message: faults.map((fault) => fault.message).join('\n\n') });
  }

  /** The tests are over. What the framework prints from here on is its summary, such as of coverage. */
  summarise() {
    this.send({ type: 'wait' });
    const summary = (this.#summary ??= []);
    for (const stream of STREAMS) process[stream].write = (text) => summary.push(String(text)) > 0;
  }

  /** @param {boolean} passed The framework's own verdict, which may rest on more than the tests. */
  finish(passed) {
    process.off('SIGTERM', this.#lastWords);
    for (const stream of STREAMS) process[stream].write = write[stream];
    const text = stripVTControlCharacters(this.#summary?.join('') ?? '').trim();
    for (const file of this.#faults.keys()) this.#settle(file);
    for (const id of this.#drafted) if (!this.ended.has(id)) this.send({ type: 'end', id, status: 'not_run' });
    if (!passed && !this.failed) {
      this.end('', '', { status: 'failed', kind: 'error', message: text || `the run failed outside any test, with exit code ${process.exitCode || 1}` });
    } else if (text) this.send({ type: 'note', level: 'info', text });
  }
}

module.exports = Report;
