// Notices what the tests touch beyond the project's code. It watches Node's bindings, which every public
// way to a file, a program or a socket ends in.
'use strict';

const fs = require('node:fs');
const { tmpdir } = require('node:os');
const { resolve } = require('node:path');
const { config } = require('./channel.cjs');
const { BuiltinModule, around, binding, pathOf } = require('./internals.cjs');

/**
 * @typedef {{ kind: string, name?: string, by: [string, string][] }} Contact See `Contact` in model/src/touch.rs.
 * @typedef {(contact: Contact) => void} Listener
 */

const { constants } = fs;
const ROOT = `${config.root}/`;
const TRANSIENT = ['/proc/', '/sys/', '/dev/', '/run/', '/tmp/', `${tmpdir()}/`];
const LOOPBACK = /^(127\.|::1?$|0\.0\.0\.0)/;
const KINDS = {
  file: 'readFileUtf8 copyFile',
  folder: 'readdir',
  path: 'stat lstat access existsSync readlink realpath',
};

/** Whether an absolute path can hold something that the user changes. @param {string} path */
function isInput(path) {
  const folder = `${path}/`;
  if (folder.includes('/node_modules/') || folder.includes('/.muster/') || folder.startsWith(__dirname)) return false;
  return folder.startsWith(ROOT) || !(ROOT.startsWith(folder) || path === '/' || TRANSIENT.some((prefix) => folder.startsWith(prefix)));
}

/** A path as muster knows it. @param {string} path */
const nameOf = (path) => (`${path}/`.startsWith(ROOT) ? path.slice(ROOT.length) : path);

/** @returns {NodeJS.CallSite[]} */
function frames() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Object.assign(Error, { prepareStackTrace: (/** @type {Error} */ _, /** @type {unknown} */ sites) => sites, stackTraceLimit: 50 });
    return /** @type {any} */ (new Error().stack);
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/** The project's functions on the stack, or nothing where Node or muster acts for itself. */
function callers() {
  /** @type {[string, string][]} */
  const found = [];
  let outside = false;
  for (const frame of frames()) {
    const file = pathOf(frame.getFileName() ?? '');
    if (/\/(contacts|internals)\.cjs$/.test(file) && file.startsWith(__dirname)) continue;
    if (!outside && (file.startsWith('node:internal/modules/') || file.startsWith(__dirname))) return undefined;
    outside ||= file.startsWith('/');
    if (file.startsWith('/') && isInput(file)) found.push([nameOf(file), frame.getFunctionName()?.split(/[. ]/).pop() ?? '']);
  }
  return found;
}

/** Gives a function to call whenever the contacts so far have been taken. @param {Listener} listener */
function watch(listener) {
  /** @param {string} kind @param {string} [name] */
  const note = (kind, name) => {
    const by = callers();
    if (by) listener({ kind, name, by });
    return Boolean(by);
  };
  /** @param {any} owner @param {string} name @param {(args: any[], self: any) => void} notice */
  const precede = (owner, name, notice) =>
    around(owner, name, (original, self, args) => {
      try {
        notice(args, self);
      } catch {
        // A test may have replaced anything. Then what it touches is unknown, as a subprocess's is.
        listener({ kind: 'program', name: process.execPath, by: [] });
      }
      return original(...args);
    });
  watchFiles(precede, note, listener);
  watchSockets(precede, note);
  precede(binding('process_wrap').Process.prototype, 'spawn', ([options]) => note('program', options.file));
  precede(binding('spawn_sync'), 'spawn', ([options]) => note('program', options.file));
  precede(binding('worker').Worker.prototype, 'startThread', () => note('program', process.execPath));
  precede(process, 'dlopen', ([, path]) => listener({ kind: isInput(path) ? 'native' : 'library', name: path, by: [] }));
  return watchEnvironment(note);
}

/**
 * @typedef {(owner: any, name: string, notice: (args: any[], self: any) => void) => void} Precede
 * @typedef {(kind: string, name?: string) => boolean} Note
 */

/** @param {Precede} precede @param {Note} note @param {Listener} listener */
function watchFiles(precede, note, listener) {
  const files = binding('fs');
  /** What the tests have made themselves. */
  const written = new Set();
  /** @param {string} kind @param {unknown} given */
  const touch = (kind, given) => {
    const path = typeof given === 'number' ? undefined : resolve(String(given));
    if (path === undefined || !isInput(path) || written.has(path)) return;
    if (kind === 'written') written.add(path);
    else note(kind, nameOf(path));
  };
  for (const [kind, names] of Object.entries(KINDS)) {
    for (const name of names.split(' ')) precede(files, name, ([path]) => touch(kind, path));
  }
  /** @param {number} flags */
  const opening = (flags) => (flags & (constants.O_TRUNC | constants.O_EXCL) ? 'written' : flags & constants.O_WRONLY ? '' : 'file');
  for (const name of ['open', 'openFileHandle']) precede(files, name, ([path, flags]) => opening(flags) && touch(opening(flags), path));
  precede(files, 'writeFileUtf8', ([path, , flags]) => opening(flags) === 'written' && touch('written', path));
  for (const name of ['opendir', 'opendirSync']) precede(binding('fs_dir'), name, ([path]) => touch('folder', path));
  // These read whole trees, or a database, without coming back to JavaScript.
  for (const name of ['readdirRecursive', 'cpSyncCheckPaths']) precede(files, name, () => note('program', process.execPath));
  precede(BuiltinModule.prototype, 'compileForPublicLoader', (_, { id }) => id === 'sqlite' && listener({ kind: 'library', name: process.execPath, by: [] }));
  // Node took these two from their bindings as it started.
  precede(process, 'loadEnvFile', ([path]) => touch('file', pathOf(String(path ?? '.env'))));
  precede(fs, 'openAsBlob', ([path]) => touch('file', pathOf(String(path))));
}

/** @param {Precede} precede @param {Note} note */
function watchSockets(precede, note) {
  /** The ports and paths that this process serves itself. */
  const own = new Set();
  const [tcp, udp, pipe] = [binding('tcp_wrap').TCP, binding('udp_wrap').UDP, binding('pipe_wrap').Pipe].map((kind) => kind.prototype);
  /** @param {any[]} _ @param {any} handle */
  const serving = (_, handle) => {
    const bound = { port: 0 };
    handle.getsockname(bound);
    own.add(bound.port);
  };
  /** @param {string} host @param {number} port */
  const reach = (host, port) => void ((LOOPBACK.test(host) && own.has(port)) || note('socket', `${host}:${port}`));
  precede(tcp, 'listen', serving);
  precede(udp, 'recvStart', serving);
  precede(pipe, 'bind', ([path]) => own.add(path));
  precede(pipe, 'connect', ([, path]) => own.has(path) || note('socket', path));
  for (const suffix of ['', '6']) {
    precede(tcp, `connect${suffix}`, ([, host, port]) => reach(host, port));
    precede(udp, `connect${suffix}`, ([host, port]) => reach(host, port));
    precede(udp, `send${suffix}`, ([, , , port, host]) => typeof host === 'string' && reach(host, port));
  }
}

/** @param {Note} note */
function watchEnvironment(note) {
  const { get, has, ownKeys, set } = Reflect;
  /** The names that were just listed. A copy reads each of them twice, which says nothing new. */
  let listed = /** @type {(string | symbol)[]} */ ([]);
  /** @param {string | symbol} name */
  const read = (name) => {
    const at = listed.indexOf(name);
    if (at >= 0) listed.splice(at, 1);
    else if (typeof name === 'string') note('variable', name);
  };
  process.env = new Proxy(process.env, {
    get: (env, name) => (read(name), get(env, name)),
    has: (env, name) => (read(name), has(env, name)),
    getOwnPropertyDescriptor: (env, name) => (read(name), Reflect.getOwnPropertyDescriptor(env, name)),
    set: (env, name, value) => set(env, name, value),
    ownKeys(env) {
      const names = ownKeys(env);
      listed = note('environment') ? [...names, ...names] : [];
      return names;
    },
  });
  return () => void (listed = []);
}

module.exports = { isInput, nameOf, watch };
