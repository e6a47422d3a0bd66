// The mocha worker. Like mocha, it loads all files into one process; each batch then runs its part.
'use strict';

const { ask, config, exit, receive, send } = require('./channel.cjs');
const { failure, loadFailure } = require('./failure.cjs');
const { around } = require('./internals.cjs');
const { announceExit, drained, onCleanExit } = require('./lifetime.cjs');
const { forget, preload } = require('./loader.cjs');
const { Listener } = require('./mocha-events.cjs');
const { create, findFiles, home, part, readOptions } = require('./mocha-setup.cjs');
const { Tree } = require('./mocha-tree.cjs');
const { Session, follower, isDependency, mutating } = require('./session.cjs');

/** @typedef {import('./session.cjs').Order} Order */

/** @type {Order} */
const NOTHING = { tests: [], skip: [], ordered: false, fail_fast: false };

/** @type {Record<string, any>} */
let options;
/** @type {Tree | undefined} */
let loaded;
/** @type {Listener | undefined} */
let listener;
/** @type {any[] | undefined} The root's `after` hooks, which wait for the worker's end. */
let rootAfter;
/** @type {{ mocha: any, context: object } | undefined} */
let fixtures;
/** @type {Set<string>} The files that this worker has run. */
const ran = new Set();
/** @type {{ file: string, tree: Tree } | undefined} Under mutation, what was loaded last. */
let latest;

/** @param {string[]} files @param {Session} [session] Told of each file, so that a crash is blamed on it. */
async function load(files, session) {
  await preload();
  const tree = new Tree((await create(options)).lazyLoadFiles(true), Boolean(options.parallel));
  await tree.load(files, async (file, loadOne) => {
    session?.enter(file);
    await loadOne();
    session?.leave(file);
  });
  return tree;
}

/** @param {string[]} crashed Files that have ended an earlier worker, and are left out. */
async function list(crashed) {
  const session = new Session(NOTHING, true);
  const files = findFiles(options).filter((file) => !crashed.includes(file));
  if (config.only_files) return void ask({ about: 'learn', facts: { files } });
  if (config.typescript) ask({ about: 'expect', paths: files.map((file) => `${config.root}/${file}`) });
  const tree = (loaded = await load(files, session));
  const { mocha, root } = tree;
  // What runs once around all tests, such as starting a server, may not bear being done twice at a time.
  const once = mocha.hasGlobalSetupFixtures?.() || (!options.parallel && root._beforeAll.length + root._afterAll.length > 0);
  for (const { id, path } of tree.tests()) send({ type: 'test', id, file: path[0], unit: once ? 'mocha' : undefined });
  for (const [file, outcome] of tree.faults) session.report(file, outcome);
  const good = (/** @type {string} */ file) => !tree.faults.has(file);
  ask({ about: 'learn', facts: { files: files.filter(good), support: tree.support.filter(good) } });
}

/** @param {Tree} tree @param {Session} session */
async function runTree(tree, session) {
  const { mocha } = tree;
  mocha.enableGlobalSetup?.(false).enableGlobalTeardown(false);
  if (!fixtures && mocha.runGlobalSetup) fixtures = { mocha, context: await mocha.runGlobalSetup({}) };
  const widen = tree.narrow(session);
  await new Promise((resolve) => {
    listener = new Listener(session, tree, mocha.run(resolve));
  });
  listener?.flush();
  listener?.runner.dispose();
  widen();
}

/** Says whether the worker can take more. @param {Order} order */
async function run(order) {
  const session = new Session(order);
  const tree = (loaded ??= await load(config.learnt.files));
  rootAfter ??= tree.root._afterAll.splice(0);
  for (const [file, outcome] of tree.faults) if (session.files.includes(file)) session.report(file, outcome);
  await runTree(tree, session);
  const broken = tree.root._beforeAll.splice(0).some((/** @type {any} */ hook) => hook.isFailed());
  for (const file of session.files) {
    ran.add(file);
    session.leave(file);
  }
  return !broken;
}

/** Under mutation, each file meets the project's modules as new. @param {Order} order */
async function runAfresh(order) {
  for (const file of new Session(order).files) {
    const session = new Session({ ...order, tests: order.tests.filter((id) => id === file || id.startsWith(`${file}::`)) });
    const kept = order.switch?.mode === 'again' && latest?.file === file ? latest.tree : undefined;
    if (!kept) forget(isDependency);
    session.enter(file);
    const { files, support } = config.learnt;
    const tree = kept ?? (await load(files.filter((/** @type {string} */ other) => other === file || support.includes(other))));
    latest = { file, tree };
    const [fault] = tree.faults.values();
    if (fault) session.report(file, fault);
    else await runTree(tree, session);
    session.leave(file);
    if (session.decided) break;
  }
  // Work that a test left behind must not meet the next mutant. A global fixture may be meant to stay.
  return fixtures?.mocha.hasGlobalSetupFixtures() || !(await drained(() => true, () => true));
}

async function stop() {
  const session = new Session(NOTHING);
  /** @param {import('./failure.cjs').Outcome} [fault] */
  const leave = (fault) => {
    listener?.flush();
    if (fault) session.report('', fault);
    send({ type: 'done' });
    exit(0);
  };
  onCleanExit(leave);
  process.on('uncaughtException', (error) => leave(failure(error)));
  if (loaded && rootAfter?.length) {
    const runner = new (part('mocha').Runner)(Object.assign(loaded.root, { _afterAll: rootAfter }));
    listener = new Listener(session, loaded, runner);
    await new Promise((resolve) => runner.hook('afterAll', resolve));
    listener.flush();
  }
  await fixtures?.mocha.runGlobalTeardown(fixtures.context).catch((/** @type {unknown} */ error) => leave(failure(error, 'setup')));
  if (!mutating) follower?.mark('stop', '');
  const impatient = options?.exit || config.flags.force_exit || !listener || mutating;
  const open = impatient ? undefined : await drained(() => true, () => false);
  if (open) send({ type: 'note', level: 'warning', text: `mocha was still running after ${[...ran].join(', ')}, kept alive by: ${open}` });
  // mocha sets the exit code itself, whatever the tests have set it to.
  process.exitCode = 0;
  announceExit((code, error) => leave(code === 0 ? undefined : failure(error ?? `an exit listener set the exit code to ${code}`)));
}

/** A test or hook may change its time limit as it runs. */
function followLimits() {
  const { Runnable } = part('mocha');
  for (const name of ['run', 'timeout']) {
    around(Runnable.prototype, name, (original, runnable, args) => {
      if (name === 'run') listener?.limit(runnable);
      const result = original(...args);
      if (name === 'timeout' && args.length > 0) listener?.limit(runnable);
      return result;
    });
  }
}

/** Answers one request, and says whether the worker can take more. @param {any} request */
async function answer(request) {
  if (!options) {
    const read = readOptions();
    options = read.options;
    // Flags for Node take a new process.
    if (read.flags.length > 0 && ask({ about: 'flags', flags: read.flags })) return false;
    if (!mutating) followLimits();
  }
  if (request.type === 'list') return list(request.files).then(() => true);
  return mutating ? runAfresh(request) : run(request);
}

async function serve() {
  process.argv = [process.execPath, `${home}/bin/mocha.js`, ...config.args];
  process.execArgv = [...config.flags.visible];
  // Many mutants overflow the stack, and all of such a trace takes long to write.
  Error.stackTraceLimit = mutating ? 30 : Infinity;
  for (let request = receive(); request.type !== 'stop'; request = receive()) {
    if (request.type === 'seat') {
      Object.assign(process.env, request.env);
      continue;
    }
    const goesOn = await answer(request).catch((error) => {
      new Session(NOTHING).report('', { ...loadFailure(error), kind: 'setup' });
      return true;
    });
    send({ type: 'done', retire: !goesOn });
  }
  await stop();
}

module.exports = { serve };
