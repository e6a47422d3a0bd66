// Node's own node:test, with a new root for each file and an observer on each test.
'use strict';

const { setImmediate } = require('node:timers');
const { taint } = require('./audit.cjs');
const { config } = require('./channel.cjs');
const { BuiltinModule, around, binding, internal, renewable, substitute } = require('./internals.cjs');

/**
 * What a file's run does at each turn of node:test. The tests are Node's internal objects.
 * @typedef {object} Observer
 * @property {(parent: any, title: string, isSuite: boolean, create: () => any) => any} declared Gives the test, or nothing to leave it out.
 * @property {(test: any) => number | undefined} rank Its place, where siblings are to be reordered.
 * @property {(test: any) => void} starting
 * @property {(test: any) => void} ended
 * @property {(owner: any) => boolean} wantsHooks
 * @property {() => boolean} isPartial Whether some test did not run to its end.
 */

const { apply } = Reflect;
const { then } = Promise.prototype;
const HARNESS = 'internal/test_runner/harness';
const RUNNER = 'internal/test_runner/runner';

/** @type {Observer} */
let observer;
/** @type {any} */
let current;
/** @type {unknown} */
let caller;
/** @type {any} */
let snapshots;
let busyHooks = 0;

/** The events go to muster, so no reporter is set up. */
function silenced() {
  const utils = internal('internal/test_runner/utils');
  const options = utils.parseCommandLine();
  const nothing = async () => {};
  if (options.setup) options.setup = nothing;
  if (config.flags.timeout && 'timeout' in options) options.timeout = config.flags.timeout;
  return { ...utils, setupTestReporters: nothing, shouldColorizeTestFiles: () => false };
}

/** Gives node:test functions that stay the same, and hand each call to the current file's harness. */
function delegate() {
  const util = binding('util');
  const renew = renewable(HARNESS, { 'internal/test_runner/utils': silenced() }, { util: { ...util, getCallerLocation: () => caller } });
  /** @param {any} model @param {() => any} find */
  const forward = (model, find) => {
    const forwarded = (/** @type {unknown[]} */ ...args) => {
      caller = util.getCallerLocation();
      return apply(find(), undefined, args);
    };
    for (const key of Object.keys(model)) /** @type {any} */ (forwarded)[key] = forward(model[key], () => find()[key]);
    return Object.defineProperties(forwarded, { name: { value: model.name }, length: { value: model.length } });
  };
  const entries = Object.entries((current = renew()));
  substitute(HARNESS, Object.fromEntries(entries.map(([key, value]) => [key, typeof value === 'function' ? forward(value, () => current[key]) : value])));
  // Loading `run` would cost every worker as much as all the rest of node:test.
  substitute(RUNNER, { run: (/** @type {unknown} */ options) => renewable(RUNNER)().run(options) });
  return renew;
}

/** The title that node:test gives a test declared with these arguments. @param {any} name @param {any} options @param {any} body */
function titleOf(name, options, body) {
  if (typeof name === 'function') body = name;
  else if (name !== null && typeof name === 'object') [body, options] = [options, name];
  else if (typeof options === 'function') body = options;
  const own = options !== null && typeof options === 'object' ? options : {};
  [name, body] = ['name' in own ? own.name : name, own.fn ?? body];
  return (typeof name === 'string' && name) || (typeof body === 'function' && body.name) || '<anonymous>';
}

/** Starts the siblings that were declared in one turn in the order of their ranks. */
function reordering() {
  /** @type {{ rank: number, start: () => void }[]} */
  let waiting = [];
  const release = () => {
    const ready = waiting.sort((a, b) => a.rank - b.rank);
    waiting = [];
    for (const { start } of ready) start();
  };
  /** @param {number} rank @param {() => unknown} start */
  return (rank, start) =>
    new Promise((resolve) => {
      if (waiting.push({ rank, start: () => resolve(start()) }) === 1) setImmediate(release);
    });
}

function observe() {
  const { Suite, Test } = internal('internal/test_runner/test');
  const { addReadySubtest, createSubtest, run, runHook, start } = Test.prototype;
  const enqueue = reordering();
  Object.assign(Test.prototype, {
    /** @this {any} @param {any[]} args */
    createSubtest(...args) {
      const create = () => apply(createSubtest, this, args);
      if (args[0] !== Test && args[0] !== Suite) return create();
      const test = observer.declared(this, titleOf(args[1], args[2], args[3]), args[0] === Suite, create);
      // Node binds `t.assert.snapshot` to the first root's snapshots, once and for all.
      if (snapshots) this.root.harness.snapshotManager = snapshots;
      return test ?? { root: this.root, start: async () => {} };
    },
    start() {
      const rank = observer.rank(this);
      return rank === undefined ? apply(start, this, []) : enqueue(rank, () => apply(start, this, []));
    },
    /** @this {any} */
    run() {
      if (!this.hookType) {
        observer.starting(this);
        return apply(run, this, []);
      }
      if (!observer.wantsHooks(undefined)) return (async () => {})();
      busyHooks++;
      const done = apply(run, this, []);
      apply(then, done, [() => busyHooks--]);
      return done;
    },
    /** @param {unknown[]} args */
    runHook(...args) {
      return observer.wantsHooks(this) ? apply(runHook, this, args) : undefined;
    },
    /** The verdict is final here, and the next test has not yet started. @param {any} test */
    addReadySubtest(test) {
      observer.ended(test);
      return apply(addReadySubtest, this, [test]);
    },
  });
}

/** Node writes only the snapshots that were taken, and would drop those of tests that did not run. */
function keepSnapshots() {
  if (!internal('internal/options').getOptionValue('--test-update-snapshots')) return;
  around(internal('internal/test_runner/snapshot').SnapshotManager.prototype, 'writeSnapshotFiles', (write, manager) => {
    for (const file of observer.isPartial() ? manager.cache.values() : []) {
      const [taken, old] = [file.snapshots, new file.constructor(file.snapshotFile)];
      if (!internal('fs').existsSync(file.snapshotFile)) continue;
      old.readFile();
      file.snapshots = {};
      for (const [id, value] of Object.entries(old.snapshots)) file.setSnapshot(id, value);
      Object.assign(file.snapshots, taken);
    }
    return write();
  });
}

/** Sets node:test up. Gives the functions that begin and end a file. */
function install() {
  const renew = delegate();
  observe();
  if (BuiltinModule.map.has('internal/test_runner/snapshot')) keepSnapshots();
  const test = internal('test');
  const { mock } = test;
  /** @param {any} owner @param {string} name */
  const lasting = (owner, name) => around(owner, name, (original, _, args) => (taint(`called ${name} of node:test`), original(...args)));
  // A wrapper will not do here: Node resolves the module from the file that calls this.
  const mockModule = mock.module;
  Object.defineProperty(Object.getPrototypeOf(mock), 'module', { get: () => (taint('used mock.module'), mockModule) });
  for (const name of ['snapshot', 'assert'].filter((key) => key in test)) {
    const { get } = /** @type {any} */ (Object.getOwnPropertyDescriptor(test, name));
    /** @type {any} */
    let settings;
    const open = () => {
      settings = get();
      for (const key of Object.keys(settings)) lasting(settings, key);
      return settings;
    };
    Object.defineProperty(test, name, { get: () => settings ?? open() });
  }
  return {
    /** @param {Observer} next */
    begin(next) {
      [observer, current, busyHooks] = [next, renew(), 0];
    },
    /** @param {any} root */
    end(root) {
      mock.reset();
      snapshots ??= root?.harness.snapshotManager;
      snapshots?.cache.clear();
    },
    hasBusyHooks: () => busyHooks > 0,
  };
}

module.exports = { install };
