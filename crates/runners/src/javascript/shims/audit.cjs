// Whether the process is as it was before a file ran. Where the audit cannot tell, it is not.
'use strict';

const { BuiltinModule, around, binding, internal } = require('./internals.cjs');
const { amend, changed, ignore, pass, probe, watch } = require('./snapshot.cjs');

/** A worker that has grown to this retires. */
const MOST_MEMORY = 300 * 2 ** 20;

/**
 * The built-in modules whose state the audit sees, each with its functions that change state out of sight.
 * @type {Record<string, string>}
 */
const KNOWN = {
  __proto__: /** @type {any} */ (null),
  ...Object.fromEntries(
    `assert assert/strict buffer child_process constants dgram fs fs/promises http http2 https os path path/posix
    path/win32 punycode querystring readline readline/promises stream/consumers stream/promises stream/web
    string_decoder test/reporters timers timers/promises tty url util/types vm zlib`
      .split(/\s+/)
      .map((id) => [id, '']),
  ),
  async_hooks: 'AsyncLocalStorage.prototype.enterWith',
  console: 'group groupCollapsed',
  crypto: 'setFips setEngine',
  diagnostics_channel: 'subscribe Channel.prototype.subscribe Channel.prototype.bindStore',
  dns: 'setServers setDefaultResultOrder',
  'dns/promises': 'setServers setDefaultResultOrder',
  events: '',
  module: 'register registerHooks enableCompileCache setSourceMapsSupport _initPaths',
  net: 'setDefaultAutoSelectFamily setDefaultAutoSelectFamilyAttemptTimeout',
  perf_hooks: 'PerformanceObserver.prototype.observe',
  process: `dlopen binding _linkedBinding setSourceMapsEnabled setUncaughtExceptionCaptureCallback setuid setgid seteuid
    setegid setgroups initgroups finalization.register finalization.registerBeforeExit`,
  stream: 'setDefaultHighWaterMark',
  test: 'run',
  tls: 'setDefaultCACertificates',
  util: '',
  v8: 'setFlagsFromString promiseHooks.createHook promiseHooks.onInit promiseHooks.onSettled promiseHooks.onBefore promiseHooks.onAfter',
  worker_threads: 'setEnvironmentData Worker.prototype.unref BroadcastChannel.prototype.unref',
};

const { rss } = process.memoryUsage;
const { timerListMap, immediateQueue } = internal('internal/timers');
const adopted = new Set();
/** Handles that do not keep the loop alive, and are not closed. */
const unreferenced = new Set();
/** @type {string | undefined} */
let blemish;
/** Puts back what can be put back exactly. */
let restore = () => {};

/** Retires the worker after this file. @param {string} reason What the file did. */
function taint(reason) {
  blemish ??= reason;
}

/** @param {any} owner @param {string} path @param {string} id */
function taintOnCall(owner, path, id) {
  const parts = path.split('.');
  const name = /** @type {string} */ (parts.pop());
  const holder = parts.reduce((outer, part) => outer?.[part], owner);
  const patch = () =>
    around(holder, name, (original, _, args) => {
      taint(`called ${id}.${path}`);
      return original(...args);
    });
  if (holder) amend(holder, name, patch);
}

/** Starts to watch a built-in module, before any test has had it. @param {string} id @param {any} exports */
function adopt(id, exports) {
  if (adopted.has(id) || id.startsWith('internal/')) return;
  adopted.add(id);
  if (KNOWN[id] === undefined) return taint(`loaded node:${id}`);
  for (const path of KNOWN[id].split(/\s+/).filter(Boolean)) taintOnCall(exports, path, id);
  if (id === 'events') probe('the default of events', () => `${exports.defaultMaxListeners} ${exports.captureRejections}`);
  if (id === 'util') watch(exports.inspect.defaultOptions, 'util.inspect.defaultOptions');
  watch(exports, id, true);
}

/** @param {any} emitter */
function listeners(emitter) {
  const events = emitter._events;
  return Reflect.ownKeys(events).map((name) => (events[name] ? `${String(name)} ${events[name].length}` : '')).sort().join('');
}

/** A stream's own properties change with each write, so only its methods and listeners count. @param {any} stream @param {string} name */
function watchStream(stream, name) {
  const state = () => {
    const methods = Object.keys(stream).filter((key) => typeof stream[key] === 'function' && stream[key] !== prototype[key]);
    return `${methods} ${listeners(stream)} ${stream.isTTY} ${stream.columns} ${stream.writable} ${stream.writableCorked}`;
  };
  const prototype = Object.getPrototypeOf(stream);
  pass(stream);
  probe(name, state);
  watch(prototype, `the prototype of ${name}`);
}

function watchHandles() {
  let prototype = binding('pipe_wrap').Pipe.prototype;
  while (!Object.hasOwn(prototype, 'unref')) prototype = Object.getPrototypeOf(prototype);
  around(prototype, 'unref', (original, handle) => (unreferenced.add(handle), original()));
  around(prototype, 'close', (original, handle, args) => (unreferenced.delete(handle), original(...args)));
}

/** From Node 22, a mere look at one of these globals loads all of `fetch`. As accessors they stay lazy. */
function deferFetch() {
  const host = /** @type {any} */ (globalThis);
  const names = ['CloseEvent', 'EventSource', 'FormData', 'Headers', 'MessageEvent', 'Request', 'Response', 'WebSocket'];
  for (const name of parseInt(process.versions.node) >= 22 ? names : []) {
    const set = (/** @type {unknown} */ value) => void Object.defineProperty(host, name, { value, writable: true });
    const get = () => (set(internal('internal/deps/undici/undici')[name]), host[name]);
    if (name in host && delete host[name]) Object.defineProperty(host, name, { get, set, configurable: true });
  }
}

function hiddenPrototypes() {
  const timer = setTimeout(() => {}, 1);
  const immediate = setImmediate(() => {});
  clearTimeout(timer);
  clearImmediate(immediate);
  const iterators = [[].values(), new Map().keys(), new Set().keys(), ''[Symbol.iterator](), ''.matchAll(/./g)];
  return [...iterators, function* () {}, async function* () {}, async () => {}, timer, immediate].map(Object.getPrototypeOf);
}

/** Records the process as it is now. */
function begin() {
  const Module = internal('module');
  const hooks = internal('internal/async_hooks');
  for (const cache of [Module._cache, Module._pathCache, process.env, process.config]) pass(cache);
  ignore(process, ['argv', 'execArgv', 'mainModule', 'moduleLoadList', '_events', '_eventsCount', 'stdin']);
  ignore(Module.prototype.require, ['main']);
  watchHandles();
  deferFetch();
  around(BuiltinModule.prototype, 'compileForPublicLoader', (original, builtin) => {
    const exports = original();
    adopt(builtin.id, exports);
    return exports;
  });
  // Node wraps `chdir` when it first loads its code for threads.
  around(BuiltinModule.map.get('internal/worker'), 'compileForInternalLoader', (original) => amend(process, 'chdir', original));
  watch(globalThis, 'globalThis', true);
  for (const id of ['process', 'console', 'module', 'events', 'test']) adopt(id, internal(id));
  for (const prototype of hiddenPrototypes()) watch(prototype, 'a hidden prototype');
  const { env, cwd, chdir, umask } = process;
  const [folder, mask] = [cwd(), umask()];
  restore = () => {
    umask(mask);
    if (cwd() !== folder) chdir(folder);
  };
  const { stringify } = JSON;
  probe('the environment', () => stringify(env));
  probe('the listeners of process', () => listeners(process));
  probe('the async hooks', () => hooks.getHookArrays()[0].filter((/** @type {any} */ hook) => !hook.enabled).length);
  const timeline = BuiltinModule.map.get('internal/perf/observe');
  probe('the performance timeline', () => timeline.loaded && ['mark', 'measure'].some((type) => timeline.exports.filterBufferMapByNameAndType(undefined, type).length > 0));
}

/** The timers that are set, those that do not keep the loop alive too. */
function timers() {
  const found = [];
  for (const list of Object.values(timerListMap)) {
    for (let timer = list._idleNext; timer !== list; timer = timer._idleNext) found.push(timer);
  }
  return found;
}

/** What the file left behind, if anything. */
function verdict() {
  if (blemish) return blemish;
  const difference = changed();
  if (difference) return `changed ${difference}`;
  // node:http keeps the date for a second.
  if (timers().some((timer) => timer._onTimeout?.name !== 'resetCache') || immediateQueue.head) return 'left a timer set';
  if (unreferenced.size > 0) return 'left a handle open';
  try {
    restore();
  } catch {
    return 'removed a working folder';
  }
  return rss() > MOST_MEMORY ? 'filled its memory' : undefined;
}

module.exports = { begin, taint, timers, verdict, watchStream };
