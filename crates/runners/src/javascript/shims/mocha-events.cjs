// Turns the events of a mocha runner into results.
'use strict';

const { combine, failure } = require('./failure.cjs');

/**
 * @typedef {import('./failure.cjs').Outcome} Outcome
 * @typedef {import('./session.cjs').Name} Name
 */

const { bigint: now } = process.hrtime;

class Listener {
  /** @type {{ name: Name, outcome?: Outcome, started: bigint } | undefined} A test stays open through its `afterEach` hooks. */
  #open;
  /** @type {Map<string, Outcome[]>} Failures that are no test's, by suite or file. */
  #faults = new Map();
  /** @type {Set<Name>} */
  #reported = new Set();
  /** @type {{ test: any, limit: number } | undefined} */
  #fresh;

  /** @param {import('./session.cjs').Session} session @param {import('./mocha-tree.cjs').Tree} tree @param {any} runner */
  constructor(session, tree, runner) {
    this.session = session;
    this.tree = tree;
    this.runner = runner;
    runner.on('test', (/** @type {any} */ test) => this.#begin(test));
    runner.on('pass', (/** @type {any} */ test) => this.#settle(test, { status: 'passed' }));
    runner.on('pending', (/** @type {any} */ test) => this.#settle(test, { status: 'skipped' }));
    runner.on('fail', (/** @type {any} */ runnable, /** @type {any} */ error) => this.#fail(runnable, error));
    runner.on('hook', (/** @type {any} */ hook) => hook.title.startsWith('"after all"') && this.#close());
    runner.on('suite', () => this.#close());
    runner.on('suite end', () => this.flush());
  }

  /** Tells muster of the time limit of the test or hook that runs. @param {any} runnable */
  limit(runnable) {
    if (!this.#open || runnable !== this.runner.currentRunnable) return;
    // The test's own limit went with its start, and stands unless a hook has run since.
    if (runnable !== this.#fresh?.test || runnable.timeout() !== this.#fresh?.limit) this.session.limit(this.#open.name.id, runnable.timeout());
    this.#fresh = undefined;
  }

  /** @param {any} test */
  #begin(test) {
    const name = this.tree.nameOf(test);
    if (!name || name === this.#open?.name) return;
    this.#close();
    this.#fresh = { test, limit: test.timeout() };
    this.session.start(name, this.#fresh.limit);
    this.#open = { name, started: now() };
  }

  /** @param {any} test @param {Outcome} outcome */
  #settle(test, outcome) {
    this.#begin(test);
    if (this.#open && this.#open.outcome?.status !== 'failed') this.#open.outcome = outcome;
  }

  /** @param {any} runnable @param {any} error */
  #fail(runnable, error) {
    const isHook = runnable.type === 'hook';
    const outcome = failure(error, error?.code === 'ERR_MOCHA_TIMEOUT' ? 'timeout' : isHook ? 'setup' : undefined);
    if (isHook) outcome.message = `${runnable.title}: ${outcome.message}`;
    if (this.session.order.fail_fast) this.runner.abort();
    const name = this.tree.nameOf(runnable);
    const open = this.#open;
    if (open && (name === open.name || (isHook && !open.outcome))) open.outcome = outcome;
    else if (name && !this.#reported.has(name)) this.#settle(runnable, outcome);
    else {
      const id = name?.path[0] ?? this.tree.nameOf(runnable.parent)?.id ?? '';
      if (name) outcome.message = `after ${name.id} had ended: ${outcome.message}`;
      this.#faults.set(id, [...(this.#faults.get(id) ?? []), outcome]);
    }
  }

  #close() {
    if (!this.#open) return;
    const { name, outcome = failure('mocha gave the test up'), started } = this.#open;
    this.#open = undefined;
    this.#reported.add(name);
    this.session.end(name, outcome, Number(now() - started) / 1e6);
  }

  flush() {
    this.#close();
    for (const [id, outcomes] of this.#faults) this.session.report(id, combine(outcomes));
    this.#faults.clear();
  }
}

exports.Listener = Listener;
