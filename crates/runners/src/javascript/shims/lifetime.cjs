// The end of a program, without the end of the process: the event loop runs dry, and listeners hear of it.
'use strict';

const { clearInterval, setImmediate, setInterval } = require('node:timers');
const { timers } = require('./audit.cjs');
const { config } = require('./channel.cjs');
const { binding } = require('./internals.cjs');

/** How long open handles may outlast the tests, in milliseconds, and how long a timer is waited for. */
const GRACE = 2000;
const LONGEST_TIMER = 5000;
const TICK = 50;

const host = /** @type {any} */ (process);
const resources = host.getActiveResourcesInfo.bind(process);
const { getLibuvNow } = binding('timers');

/** @type {(() => void) | undefined} */
let onDry;
let ranDry = false;

/** Hears of the loop running dry in a way that tests can neither see nor remove. */
function install() {
  const prototype = Object.getPrototypeOf(process);
  const inherited = Object.getPrototypeOf(prototype);
  /** @param {string} name @param {unknown[]} args */
  function emit(name, ...args) {
    const before = name === 'beforeExit' && onDry ? resources().length : undefined;
    const heard = inherited.emit.call(process, name, ...args);
    ranDry ||= before !== undefined;
    // Listeners may start more work, and then the loop runs dry once more.
    if (before !== undefined) setImmediate(() => resources().length <= before && onDry?.());
    return heard;
  }
  Object.defineProperty(prototype, 'emit', { value: emit, writable: true, configurable: true });
}

/**
 * Lets a program end itself with `process.exit(0)` once its tests are over, as some do to be rid of open handles.
 * @param {() => void} hear Returns if the exit has come too soon, and so is a crash.
 */
function onCleanExit(hear) {
  const { reallyExit } = host;
  host.reallyExit = (/** @type {number} */ code) => {
    if (!code) hear();
    reallyExit.call(process, code);
  };
}

/** @param {number} deadline */
function awaitsTimer(deadline) {
  return timers().some((timer) => timer.hasRef() && !timer._repeat && timer._idleStart + timer._idleTimeout < deadline);
}

/** Whether only the timer is left with which Node 24 waits for ever on a promise that nothing can settle. @param {unknown} watchdog */
function isStalled(watchdog) {
  const [first, ...others] = timers().filter((timer) => timer !== watchdog);
  return ranDry && first?._repeat === 2 ** 31 - 1 && others.length === 0;
}

/**
 * Waits until nothing is left to run, or until the tests have been over for a while.
 * @param {() => boolean} isIdle Whether the tests are over.
 * @param {() => boolean} isImpatient Whether to wait for nothing but the tests.
 * @returns {Promise<string | undefined>} What still kept the process alive.
 */
function drained(isIdle, isImpatient) {
  return new Promise((resolve) => {
    /** @type {number | undefined} */
    let idleSince;
    const finish = (/** @type {string | undefined} */ open) => {
      [onDry, ranDry] = [undefined, false];
      clearInterval(watchdog);
      resolve(open);
    };
    const watchdog = setInterval(() => {
      const now = getLibuvNow();
      idleSince = (isIdle() || isStalled(watchdog)) && !config.debug ? (idleSince ?? now) : undefined;
      // A tick that was held up by a busy file comes before the loop has had its chance to run dry.
      if (idleSince === undefined || idleSince === now) return;
      if (!isImpatient() && (now < idleSince + GRACE || awaitsTimer(idleSince + LONGEST_TIMER))) return;
      // The standard streams are among the pipes, and keep nothing alive.
      const kinds = [...new Set(resources())].map((kind) => kind.replace(/Wrap$/, ''));
      finish((kinds.length > 1 ? kinds.filter((kind) => kind !== 'Pipe') : kinds).join(', ') || 'a handle');
    }, TICK).unref();
    onDry = () => finish(undefined);
  });
}

/**
 * Tells `exit` listeners that the program ends, after which the worker must retire.
 * @param {(code: number, error?: unknown) => void} then Must not return if a listener exits the process.
 */
function announceExit(then) {
  const code = () => Number(process.exitCode ?? 0);
  host.reallyExit = () => then(code());
  host._exiting = true;
  try {
    process.emit('exit', code());
  } catch (error) {
    return then(1, error);
  }
  return then(code());
}

/** Output that waits in the process would land on the wrong test, and could fill its memory. @param {(stream: any, name: string) => void} opened */
function writeThrough(opened) {
  for (const name of ['stdout', 'stderr']) {
    const open = /** @type {Function} */ (Object.getOwnPropertyDescriptor(process, name)?.get);
    /** @type {any} */
    let stream;
    const get = () => {
      if (stream) return stream;
      stream = open.call(process);
      stream._handle?.setBlocking?.(true);
      opened(stream, `process.${name}`);
      return stream;
    };
    Object.defineProperty(process, name, { get });
  }
}

module.exports = { announceExit, drained, install, onCleanExit, writeThrough };
