// Tells muster what each test, file and module touched, for `--affected`.
'use strict';

const { readFileSync } = require('node:fs');
const { ask, config, send } = require('./channel.cjs');
const { isInput, nameOf, watch } = require('./contacts.cjs');
const { around, internal, pathOf } = require('./internals.cjs');
const { isTranspiled, moduleUrls } = require('./loader.cjs');
const { pass } = require('./snapshot.cjs');

const Module = /** @type {any} */ (require('node:module'));
const { keys, values } = Object;
/** All that `probed` in syntax/src/javascript/anatomy adds. */
const PROBE = /[;(]globalThis\.__musterRan\?\.add\(("(?:[^"\\]|\\.)*")\)[;,]|\/\*__musterRan\*\/\)/g;
/** mocha loads all files into one process, so what one loads or sets up may serve any other. */
const shared = config.framework === 'mocha';

/** What was touched in one stretch of time. */
class Trace {
  /** @type {Record<string, boolean>} The probes that fired, as `PATH:NUMBER`. */
  ran = Object.create(null);
  /** @type {Record<string, import('./contacts.cjs').Contact>} */
  contacts = Object.create(null);
  /** @type {string[]} The ES modules that loaded. Their work cannot be told from the rest. */
  modules = [];

  /** @param {string} id @param {{ module?: string, loaded?: string[] }} [more] */
  message(id, more) {
    /** @type {Record<string, number[]>} */
    const ran = Object.create(null);
    for (const key of keys(this.ran)) {
      const at = key.lastIndexOf(':');
      (ran[key.slice(0, at)] ??= []).push(Number(key.slice(at + 1)));
    }
    return { type: 'touched', id, ran, contacts: values(this.contacts), ...more };
  }
}

let current = new Trace();
/** @type {object[]} Held until a test starts, so that a listing gives none. */
let outbox = [];
/** @type {Set<string>} The project's modules that this file has loaded, and those that came with probes. */
const loaded = new Set();
const probed = new Set();
/** @type {string[]} */
let unreported = [];
/** @type {string[]} */
let running = [];
/** The file of the last test, or the one that is loading. Under mocha it is at first the whole suite. */
let file = '';
let knownUrls = 0;
let taken = () => {};
/** @type {Map<string, { source: string, code: string | null }>} */
const codes = new Map();

/** A module's code with probes, if it is the file as muster sees it. @param {string} path @param {string} source */
function withProbes(path, source) {
  if (!path.startsWith('/') || !isInput(path)) return source;
  let known = codes.get(path);
  if (known?.source !== source) {
    const isPlain = () => readFileSync(path, 'utf8').replace(/^\uFEFF/, '') === source.replace(/^\uFEFF/, '');
    known = { source, code: isTranspiled(path) ? source : isPlain() ? ask({ about: 'probe', path }) : null };
    codes.set(path, known);
  }
  if (known.code !== null) probed.add(path);
  return known.code ?? source;
}

/** Notes a module that has loaded. Where it got no probes, all of its text counts. @param {string} path @param {Trace} trace */
function notice(path, trace) {
  const name = nameOf(path);
  if (!probed.has(path)) trace.contacts[`file ${name}`] = { kind: 'file', name, by: [] };
  outbox.push(trace.message(shared ? '' : file, { module: name }));
  loaded.add(path);
  unreported.push(name);
}

function install() {
  const probes = { add: (/** @type {string} */ key) => void (current.ran[key] = true) };
  Object.defineProperty(globalThis, '__musterRan', { value: probes });
  pass(probes);
  around(Module.prototype, '_compile', (original, _, [source, path, ...rest]) =>
    original(probedIfFile(path, source), path, ...rest),
  );
  around(internal('internal/modules/esm/utils'), 'compileSourceTextModule', (original, _, [url, source, ...rest]) =>
    original(url, probed.has(pathOf(url)) && source.includes('__musterRan') ? source : probedIfFile(pathOf(url), source), ...rest),
  );
  around(Module.prototype, 'load', (original, _, [path]) => {
    if (!isInput(path)) return original(path);
    const outer = current;
    const own = (current = new Trace());
    try {
      return original(path);
    } finally {
      current = outer;
      outer.modules.push(...own.modules);
      notice(path, own);
    }
  });
  // Whoever reads a function's text gets it without probes, and depends on each function in it as if that had run.
  around(Function.prototype, 'toString', (original) => {
    const text = original();
    if (!text.includes('__musterRan')) return text;
    // mocha keeps the text of each test, but only for its reporters.
    const counts = !shared || !/\bRunnable \(.*\/mocha\//.test(String(new Error().stack));
    return text.replace(PROBE, (/** @type {string} */ _, /** @type {string | undefined} */ key) => {
      if (key && counts) probes.add(JSON.parse(key));
      return '';
    });
  });
  taken = watch((contact) => {
    const key = `${contact.kind} ${contact.name}`;
    const known = current.contacts[key];
    if (!known) current.contacts[key] = contact;
    else known.by.push(...contact.by.filter(([path, name]) => !known.by.some((by) => by[0] === path && by[1] === name)));
  });
}

/** Code may be compiled under the name of a file that is not there. @param {string} path @param {string} source */
function probedIfFile(path, source) {
  try {
    return withProbes(path, source);
  } catch {
    return source;
  }
}

/** Gives what was touched since the last call to the running tests, or else to these files. @param {string[]} files */
function account(files) {
  const urls = moduleUrls();
  if (urls.size !== knownUrls) {
    knownUrls = urls.size;
    const paths = [...urls.keys()].filter((url) => url.startsWith('file:')).map(pathOf);
    for (const path of paths.filter((each) => isInput(each) && !loaded.has(each))) {
      notice(path, new Trace());
      current.modules.push(path);
    }
  }
  const trace = current;
  current = new Trace();
  taken();
  const outermost = running.filter((id) => !running.some((other) => id.startsWith(`${other}::`)));
  const ids = new Set(outermost.length > 0 ? outermost : files);
  if (trace.modules.length > 0) ids.add(shared ? '' : file);
  for (const id of ids) outbox.push(trace.message(id));
  if (!shared && unreported.length > 0) outbox.push(new Trace().message(file, { loaded: unreported }));
  unreported = [];
}

function flush() {
  const messages = outbox;
  outbox = [];
  for (const message of messages) send(message);
}

/** Hears of each border between tests. @param {string} type @param {string} id */
function mark(type, id) {
  if (type === 'enter' && !shared) {
    [current, file, running, outbox, unreported, knownUrls] = [new Trace(), id, [], [], [], 0];
    loaded.clear();
    probed.clear();
    return;
  }
  if (type === 'start') {
    const own = id.split('::', 1)[0];
    account([file, own]);
    file = own;
    running.push(id);
  } else {
    account([type === 'stop' ? '' : file]);
    running = running.filter((other) => other !== id);
  }
  if (file !== '') flush();
}

module.exports = { install, mark };
