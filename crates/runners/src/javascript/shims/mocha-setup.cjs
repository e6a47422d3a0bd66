// The project's own mocha, with its options and files as its command line would give them.
'use strict';

const { existsSync } = require('node:fs');
const Module = /** @type {any} */ (require('node:module'));
const { dirname, relative } = require('node:path');
const { ask, config } = require('./channel.cjs');
const { isHooked, loadFile } = require('./loader.cjs');

const home = dirname(Module.createRequire(`${process.cwd()}/`).resolve('mocha/package.json'));

/** One of mocha's modules, whose extensions differ between versions. @param {string} name @returns {any} */
function part(name) {
  return require(pathOf(name));
}

/** @param {string} name */
function pathOf(name) {
  return ['.cjs', '.js'].map((extension) => `${home}/lib/${name}${extension}`).find(existsSync) ?? `${home}/lib/${name}`;
}

// Its watch mode is never used here, and is a tenth of what mocha takes to load.
require.cache[pathOf('cli/watch-run')] = /** @type {any} */ ({ exports: {}, loaded: true });

/** Loads mocha, with the packages that only its reporters need left until they are used. */
function loadLightly() {
  const load = Module._load;
  /** @param {string} name @param {any} parent @param {unknown[]} rest */
  Module._load = (name, parent, ...rest) => {
    const real = () => load(name, parent, ...rest);
    const waits = ['diff', 'he'].includes(name) && parent?.filename.startsWith(home);
    return waits ? new Proxy({}, { get: (_, key) => real()[key] }) : real();
  };
  try {
    part('mocha');
  } finally {
    Module._load = load;
  }
}

/** The options, and those among them that are Node's, as flags. */
function readOptions() {
  loadLightly();
  const given = part('cli/options').loadOptions(config.args);
  const { isNodeFlag } = part('cli/node-flags');
  /** @type {Record<string, any>} */
  const options = {};
  const flags = [given['node-option'] ?? []].flat().map((option) => `--${option}`);
  for (const [name, value] of Object.entries(given)) {
    if (name === 'import' || isNodeFlag(name)) flags.push(...[value].flat().map((one) => (one === true ? `--${name}` : `--${name}=${one}`)));
    else options[name] = options[name.replace(/-(\w)/g, (_, letter) => letter.toUpperCase())] = value;
  }
  const requires = [options.require ?? []].flat();
  options.require = requires.filter((name) => !ask({ about: 'loader', name }));
  if (config.debug) options.timeout = 0;
  return { options, flags };
}

/** The ids of the files, in mocha's order. @param {Record<string, any>} options @returns {string[]} */
function findFiles(options) {
  const { ignore = [], file = [], recursive = false, sort = false } = options;
  const spec = options._.length > 0 ? options._.map(String) : ['test'];
  const lookup = part('cli/lookup-files');
  /** @param {string[]} extension */
  const finds = (extension) =>
    spec.some((/** @type {string} */ pattern) => {
      try {
        return [(lookup.lookupFiles ?? lookup)(pattern, extension, recursive)].flat().length > 0;
      } catch {
        return false;
      }
    });
  // With no loader to set up, nothing has told mocha of TypeScript.
  const extension = [options.extension, ['ts', 'mts', 'cts', 'tsx']].find(finds);
  if (!extension && file.length === 0) return [];
  const found = part('cli/collect-files')({ ignore, extension: extension ?? options.extension, file, recursive, sort, spec });
  const missing = found.unmatchedFiles?.map((/** @type {any} */ unmatched) => unmatched.absolutePath) ?? [];
  const paths = [...new Set([...(found.files ?? found), ...missing])];
  return paths.filter((path) => !/\.d\.[cm]?ts$/.test(path)).map((path) => relative(config.root, path));
}

/** Whether a hook such as Babel's gets an ES module depends on the versions of mocha and Node. @param {string} path */
function loadTests(path) {
  if (!path.endsWith('.js') || !isHooked(path) || ask({ about: 'type', path }) !== 'module') return loadFile(path, false);
  return part(existsSync(pathOf('esm-utils')) ? 'esm-utils' : 'nodejs/esm-utils').requireOrImport(path);
}

/** A new Mocha, with what `--require` brings. @param {Record<string, any>} options @returns {Promise<any>} */
async function create(options) {
  const plugins = options.require.length > 0 ? await part('cli/run-helpers').handleRequires(options.require) : {};
  const Mocha = part('mocha');
  const own = { reporter: class {}, reporterOption: undefined, 'reporter-option': undefined, parallel: false, failZero: false };
  // mocha would shorten the paths in a trace, by which a failure is placed.
  return new Mocha({ ...options, ...plugins, ...own, fullTrace: true }).cleanReferencesAfterRun(false);
}

module.exports = { create, findFiles, home, loadTests, part, readOptions };
