// The audited worker: node:test files one after another, each as if it had the process to itself.
'use strict';

const { readFileSync } = require('node:fs');
const { setImmediate } = require('node:timers');
const audit = require('./audit.cjs');
const { ask, config, exit, receive, send } = require('./channel.cjs');
const { combine, failure, loadFailure } = require('./failure.cjs');
const { announceExit, drained, onCleanExit } = require('./lifetime.cjs');
const { forget, loadFile, preload } = require('./loader.cjs');
const { NodeFile } = require('./node-file.cjs');
const { Session, isDependency, mutating } = require('./session.cjs');

// As in a child of `node --test`, where `only` needs its flag.
process.env.NODE_TEST_CONTEXT = 'child-v8';
const harness = require('./harness.cjs').install();

/** @type {(() => void) | undefined} Set while a file runs. */
let exiting;

/** Tells muster that this worker takes no more, and waits to be let go. No more of the tests' code runs. @returns {never} */
function retire() {
  send({ type: 'done', retire: true });
  while (receive().type !== 'stop') send({ type: 'done', retire: true });
  send({ type: 'done' });
  return exit(0);
}

/** Starts a file as the program, from a turn of the event loop as Node would. @param {NodeFile} tests @param {string} path */
function launch(tests, path) {
  const progress = { loaded: false };
  process.argv = [process.execPath, path];
  process.execArgv = [...config.flags.visible];
  setImmediate(async () => {
    try {
      const preloading = preload();
      if (preloading) await preloading;
      await loadFile(path, true);
    } catch (error) {
      tests.faults.push(loadFailure(error));
    }
    progress.loaded = true;
  });
  return progress;
}

/** Gives the file's own entry, where it has one. @param {NodeFile} tests @param {number} code The exit code that its process would have. */
function conclude(tests, code) {
  const { session, faults, top } = tests;
  if (code !== 0 && faults.length === 0 && !tests.sawFailure) faults.push(failure(`the file set the exit code to ${code}`));
  if (faults.length > 0) session.report(top.name.id, combine(faults));
  else if (!tests.root && session.wants(top.name.id, tests.names)) {
    // To Node, a file that declares no tests is one.
    session.start(top.name);
    session.end(top.name, { status: 'passed' });
  }
  const whole = !top.narrowed && !session.listing && !session.decided && !mutating;
  if (whole) ask({ about: 'count', file: top.name.id, tests: tests.results });
  session.leave(top.name.id);
}

/** Runs one file, and says why the worker must retire, if it must. @param {Session} session @param {string} file */
async function runFile(session, file) {
  forget(mutating ? isDependency : undefined);
  const tests = new NodeFile(session, file);
  harness.begin(tests);
  session.enter(file);
  const progress = launch(tests, `${config.root}/${file}`);
  exiting = () => {
    // To Node, a file that has nothing to do with node:test is a test that passes by its exit code.
    const isProgram = () => !tests.root && !readFileSync(`${config.root}/${file}`, 'utf8').includes('node:test');
    if (!(progress.loaded && tests.idle) && !isProgram()) return;
    tests.close();
    conclude(tests, 0);
    retire();
  };
  const impatient = config.flags.force_exit || session.listing;
  const isIdle = () => progress.loaded && (tests.idle || tests.faults.length > 0) && !harness.hasBusyHooks();
  const open = await drained(isIdle, () => impatient || session.decided);
  if (open && isIdle() && !impatient && !session.decided) {
    send({ type: 'note', level: 'warning', text: `${file} was still running after its tests, kept alive by: ${open}` });
  }
  if (open) await tests.root?.harness.teardown(true);
  if (!progress.loaded) tests.faults.push(failure('a top-level await never settled'));
  exiting = undefined;
  tests.close();
  if (process.listenerCount('exit') > 0) {
    announceExit((code, error) => {
      if (error !== undefined) tests.faults.push(failure(error));
      conclude(tests, code);
      retire();
    });
  }
  conclude(tests, Number(process.exitCode ?? 0));
  if (open || !config.shared) return 'had a process of its own';
  process.exitCode = undefined;
  harness.end(tests.root);
  return audit.verdict();
}

async function serve() {
  onCleanExit(() => exiting?.());
  if (config.shared) audit.begin();
  for (let request = receive(); request.type !== 'stop'; request = receive()) {
    const listing = request.type === 'list';
    const session = new Session(listing ? { tests: request.files, skip: [], ordered: false, fail_fast: false } : request, listing);
    for (const file of session.files) {
      const reason = await runFile(session, file);
      if (reason && config.verbose && config.shared) send({ type: 'note', level: 'info', text: `a worker retired: ${file} ${reason}` });
      if (reason) retire();
      if (session.decided) break;
    }
    send({ type: 'done' });
  }
  send({ type: 'done' });
  exit(0);
}

module.exports = { serve };
