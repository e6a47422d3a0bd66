// Runs in jest's test processes, around its own test runner: selects tests and tells of each start and end.
// Nothing of it enters the sandbox that the tests see.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { failure } = require('../hosted/failure.cjs');
const { arrange, choose, nameAll } = require('../hosted/selection.cjs');

/**
 * @typedef {object} Plan What the test processes are told, in a file: jest keys its caches by all that is
 *   in its configuration.
 * @property {string} root
 * @property {boolean} listing
 * @property {boolean} failFast
 * @property {boolean} decided
 * @property {Record<string, string>} labels By the id of a project and a file that several projects share.
 * @property {Record<string, import('../hosted/selection.cjs').Wish>} wishes
 */

/** Under mutation, the switch. */
const mutants = process.env.MUSTER_SWITCH ? require(process.env.MUSTER_SWITCH) : undefined;

/** @param {any} node */
const childrenOf = (node) => node.children;

/** Where jest runs files in the worker's own process, news goes straight to this. */
const local = { hear: /** @type {((news: any) => void) | undefined} */ (undefined) };

/**
 * Sends on jest's channel, and resolves once the news has left this process: a test that never yields
 * would otherwise keep it.
 * @param {(event: string, payload: unknown[]) => void} send
 * @param {unknown[]} payload
 * @returns {Promise<unknown> | void}
 */
function post(send, payload) {
  const own = process.send;
  if (!own) return send('test-case-result', payload);
  return new Promise((resolve) => {
    let sent = false;
    process.send = (/** @type {any} */ message) => {
      sent = true;
      return Reflect.apply(own, process, [message, resolve]);
    };
    send('test-case-result', payload);
    process.send = own;
    if (!sent) resolve(undefined);
  });
}

/** An error of a test is what was thrown, or that and an error made where the test was declared. @param {any} entry */
function thrown(entry) {
  const [error, declared] = Array.isArray(entry) ? entry : [entry];
  if (error?.stack || error?.message || !declared) return error;
  return { message: typeof error === 'string' ? error : `thrown: ${require('node:util').inspect(error)}`, stack: declared.stack };
}

/**
 * @param {any} globalConfig @param {any} config @param {any} environment @param {any} runtime
 * @param {string} testPath @param {any} send
 */
async function run(globalConfig, config, environment, runtime, testPath, send) {
  /** @type {Plan} */
  const plan = JSON.parse(fs.readFileSync(String(process.env.MUSTER_JEST_PLAN), 'utf8'));
  const file = path.relative(plan.root, testPath);
  const label = plan.labels[`${config.id}\0${file}`];
  const tell = (/** @type {{ type: string, id?: string, [more: string]: unknown }} */ news) => {
    if (['enter', 'start', 'end'].includes(news.type)) mutants?.mark(news.type, news.id ?? file);
    return local.hear ? local.hear({ file, ...news }) : post(send, [testPath, { muster: { file, ...news } }]);
  };
  /** @type {Map<any, { id: string, path: string[] }>} */
  let names = new Map();
  /** @type {Map<any, number>} */
  let chosen = new Map();
  /** @type {Map<any, number>} How many errors each test had when it was reported. */
  const told = new Map();
  /** @type {Set<any>} */
  const running = new Set();
  /** @type {any} */
  let expect;
  let partial = false;

  const drop = (/** @type {any} */ node) => {
    if (childrenOf(node)) return;
    node.mode = 'skip';
    partial = true;
  };
  const end = (/** @type {any} */ test) => {
    told.set(test, test.errors.length);
    const skipped = test.status === 'skip' || test.status === 'todo';
    const failed = !skipped && test.errors.length > 0;
    const outcome = failed ? failure(plan.root, [...new Set(test.errors.map(thrown))]) : { status: skipped ? 'skipped' : 'passed' };
    if (failed && plan.failFast) for (const other of chosen.keys()) if (!other.status && !running.has(other)) drop(other);
    return tell({ type: 'end', ...names.get(test), outcome: { ...outcome, duration: (test.duration ?? 0) / 1000 } });
  };

  /** @param {any} event @param {any} state */
  const follow = ({ name, test, runtimeGlobals }, state) => {
    if (name === 'setup') expect = runtimeGlobals.expect;
    if (name === 'run_start') {
      names = nameAll(label ? [file, label] : [file], state.rootDescribeBlock, childrenOf);
      if (!plan.listing && !plan.decided) chosen = choose(names, childrenOf, plan.wishes[file]);
      arrange(state.rootDescribeBlock, childrenOf, chosen, plan.wishes[file]?.ordered ?? false, drop);
      const ids = plan.listing ? [...names].filter(([node]) => !childrenOf(node)).map(([, { id }]) => id) : [];
      return tell({ type: 'loaded', ids });
    }
    if (name === 'run_finish') return finish();
    if (!chosen.has(test) || told.has(test)) return;
    if (name === 'test_started' || (name === 'test_fn_start' && !running.has(test))) {
      running.add(test);
      return tell({ type: 'start', ...names.get(test) });
    }
    if (name !== 'test_done' && name !== 'test_skip' && name !== 'test_todo') return;
    running.delete(test);
    const retries = Number(environment.global[Symbol.for('RETRY_TIMES')]) || 0;
    const again = state.describeRetryOptions?.size || (test.errors.length && test.invocations <= retries);
    return again ? tell({ type: 'pause', ...names.get(test) }) : end(test);
  };

  const finish = async () => {
    for (const test of chosen.keys()) {
      const late = test.errors.slice(told.get(test));
      if (!told.has(test)) await end(test);
      else if (late.length) await tell({ type: 'fault', outcome: failure(plan.root, late.map(thrown)) });
    }
    // jest keeps a skipped test's snapshots by its name, and so misses those that have a hint.
    const { snapshotState } = expect.getState();
    if (partial && snapshotState) Object.assign(snapshotState, { getUncheckedCount: () => 0, getUncheckedKeys: () => [] });
  };

  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
    const pending = own?.(event, state);
    return pending?.then ? pending.then(() => follow(event, state)) : follow(event, state);
  };

  // Under jest an exit ends the whole run, even with 0. Here it fails the test, even if that catches the error.
  const sandbox = environment.global.process;
  mutants?.lend(sandbox);
  // Source maps are read anew for each file, and nobody sees a mutant's traces.
  if (mutants) for (const realm of [globalThis, environment.global]) realm.Error.prepareStackTrace = undefined;
  sandbox.exit = function exit(/** @type {unknown} */ code = 0) {
    const error = new Error(`process.exit called with "${code}"`);
    Error.captureStackTrace(error, exit);
    if (running.size === 0) void tell({ type: 'fault', outcome: failure(plan.root, [error]) });
    for (const test of running) test.errors.push(error);
    throw error;
  };

  const writers = [process.stdout.write, process.stderr.write];
  if (!local.hear) {
    for (const stream of /** @type {const} */ (['stdout', 'stderr'])) {
      process[stream].write = (/** @type {any} */ text, /** @type {any[]} */ ...rest) => {
        void tell({ type: 'print', stream, text: Buffer.from(text).toString() });
        if (typeof rest.at(-1) === 'function') process.nextTick(rest.at(-1));
        return true;
      };
    }
  }
  try {
    await tell({ type: 'enter' });
    const runner = require(config.musterTestRunner);
    return await (runner.default ?? runner)(globalConfig, config, environment, runtime, testPath);
  } finally {
    [process.stdout.write, process.stderr.write] = writers;
    mutants?.mark('leave', file);
  }
}

module.exports = Object.assign(run, { local });
