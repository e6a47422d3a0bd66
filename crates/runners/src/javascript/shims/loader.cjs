// Node's own loaders, taught TypeScript and made to forget. muster resolves and transpiles; Node does all else.
'use strict';

const { readFileSync } = require('node:fs');
const { dirname, extname } = require('node:path');
const { fileURLToPath, pathToFileURL } = require('node:url');
const { ask, config } = require('./channel.cjs');
const { BuiltinModule, around, binding, helpers, internal } = require('./internals.cjs');

/**
 * @typedef {object} Compiled
 * @property {string} code
 * @property {'module' | 'commonjs'} format
 * @property {Record<string, string>} links The files that TypeScript means by its imports.
 * @property {string[] | null} exports Null where only running it tells.
 * @property {string[]} stars
 * @property {boolean} interop Whether its `default` export stands for it when a module imports it.
 * @property {string} [error]
 */

const Module = /** @type {any} */ (require('node:module'));
const TRANSPILED = /\.(?:[cm]?ts|[jt]sx)$/;
const { apply } = Reflect;
const { stringify } = JSON;

/** @type {Map<string, Compiled & { source: string }>} */
const transpiled = new Map();
/** @type {Map<string, { source: string, wrapper: Function }>} */
const wrappers = new Map();
/** @type {any} Node's loader of ES modules, which costs too much to start before it is needed. */
let modules;
let hooked = false;
/** @type {Record<string, Function>} How `require` loads each extension, before any of the project's code has run. */
let handlers;

/** @param {string} path @param {boolean} [reread] */
function compile(path, reread = false) {
  let known = transpiled.get(path);
  if (known && !reread) return known;
  const source = readFileSync(path, 'utf8');
  if (known?.source !== source) {
    known = /** @type {Compiled & { source: string }} */ ({ ...ask({ about: 'compile', path }), source });
    transpiled.set(path, known);
  }
  return known;
}

/** @param {string} path */
function compiled(path) {
  const result = compile(path, true);
  if (result.error) throw new SyntaxError(result.error);
  return result;
}

/**
 * Resolves by Node's rules, except where TypeScript's differ or Node's find nothing.
 * @template T
 * @param {string} specifier
 * @param {string | undefined} importer
 * @param {'module' | 'commonjs'} format
 * @param {(path?: string) => T} resolve Resolves the specifier, or this path in its place.
 */
function resolving(specifier, importer, format, resolve) {
  const links = importer === undefined ? undefined : transpiled.get(importer)?.links;
  if (links && Object.hasOwn(links, specifier)) return resolve(links[specifier]);
  const retry = (/** @type {unknown} */ error) => {
    const path = importer && ask({ about: 'resolve', importer, specifier, format });
    if (!path) throw error;
    return resolve(path);
  };
  try {
    const found = resolve();
    return found instanceof Promise ? /** @type {T} */ (found.catch(retry)) : found;
  } catch (error) {
    return retry(error);
  }
}

/** @param {string | undefined} url */
function pathOf(url) {
  return url?.startsWith('file:') ? fileURLToPath(url) : undefined;
}

/** @param {string} specifier @param {string | undefined} parent @param {(specifier: string) => any} next */
function resolveImport(specifier, parent, next) {
  const suffix = /^\.[^?#]*(.*)$/.exec(specifier)?.[1] ?? '';
  const withFormat = (/** @type {any} */ found) => {
    const path = pathOf(found.url) ?? '';
    // TypeScript for a bundler or a loader imports JSON without saying so.
    if (path.endsWith('.json') && transpiled.has(pathOf(parent) ?? '')) return { ...found, importAttributes: { type: 'json' } };
    return TRANSPILED.test(path) ? { ...found, format: 'module' } : found;
  };
  const found = resolving(specifier, pathOf(parent), 'module', (path) =>
    next(path === undefined ? specifier : pathToFileURL(path).href + suffix),
  );
  return found instanceof Promise ? found.then(withFormat) : withFormat(found);
}

/** The names that CommonJS TypeScript exports. @param {string} path @param {Set<string>} seen @returns {string[]} */
function exportsOf(path, seen = new Set()) {
  if (seen.has(path)) return [];
  seen.add(path);
  const own = TRANSPILED.test(path) ? compiled(path) : undefined;
  const load = Module.createRequire(path);
  if (!own?.exports) return Object.keys(Object(load(path)));
  const reexported = (/** @type {string} */ star) =>
    Module.isBuiltin(star) ? Object.keys(load(star)) : exportsOf(load.resolve(star), seen);
  return [...own.exports, ...own.stars.flatMap(reexported)];
}

/** The module at a URL, where it is muster's to give. @param {string} url */
function loadImport(url) {
  const path = pathOf(url);
  if (!path || !TRANSPILED.test(path) || url.includes('node-test-mock=')) return undefined;
  const { code, format, interop } = compiled(path);
  const answer = { format: 'module', responseURL: url, shortCircuit: true, source: code };
  if (format === 'module') return answer;
  // One instance serves `import` and `require`, as for any CommonJS.
  const names = [...new Set(exportsOf(path))].filter((name) => name !== 'default').map((name) => stringify(name));
  const lines = [
    "import { createRequire } from 'node:module';",
    `const all = createRequire(import.meta.url)(${stringify(path)});`,
    `export default ${interop} && all?.__esModule && 'default' in all ? all.default : all;`,
    ...names.map((name, at) => `const _${at} = all[${name}]; export { _${at} as ${name} };`),
  ];
  return { ...answer, source: lines.join('\n') };
}

/** Before 22.15, Node's only hooks run in a thread of their own, at twice the cost. @param {any} loader */
function patchModules(loader) {
  const prototype = Object.getPrototypeOf(loader);
  around(prototype, 'register', (original, _, args) => {
    hooked = true;
    return original(...args);
  });
  around(prototype, 'load', (original, _, [url, context]) => {
    // Node reads modules on its thread pool, which takes far longer than the reading.
    const plain = !hooked && context.format === 'module' && !context.importAttributes?.type && pathOf(url);
    const read = () => ({ format: 'module', responseURL: url, source: readFileSync(plain || '', 'utf8') });
    return loadImport(url) ?? (plain ? read() : original(url, context));
  });
  if (!config.typescript) return;
  // These two import each other, and only this order works.
  internal('internal/modules/esm/resolve');
  around(internal('internal/modules/esm/load'), 'defaultLoadSync', (original, _, args) => loadImport(args[0]) ?? original(...args));
  for (const name of ['defaultResolve', 'resolve', 'resolveSync']) {
    around(prototype, name, (original, _, [specifier, parent, attributes]) =>
      hooked || name === 'defaultResolve'
        ? resolveImport(`${specifier}`, parent, (target) => original(target, parent, attributes))
        : original(specifier, parent, attributes),
    );
  }
}

function teachImport() {
  const native = Boolean(Module.registerHooks);
  around(internal('internal/modules/esm/loader'), 'getOrInitializeCascadedLoader', (original, _, args) => {
    const first = !modules;
    modules = original(...args);
    if (first && !native) patchModules(modules);
    return modules;
  });
  if (!native || !config.typescript) return;
  const imports = (/** @type {any} */ context) => [...context.conditions].includes('import');
  Module.registerHooks({
    /** @param {string} specifier @param {any} context @param {Function} next */
    resolve: (specifier, context, next) =>
      imports(context) ? resolveImport(specifier, context.parentURL, (target) => next(target, context)) : next(specifier, context),
    /** @param {string} url @param {any} context @param {Function} next */
    load: (url, context, next) => loadImport(url) ?? next(url, context),
  });
}

function teachRequire() {
  for (const extension of ['.ts', '.tsx', '.cts', '.mts', '.jsx']) {
    Module._extensions[extension] = (/** @type {any} */ module, /** @type {string} */ path) => {
      // A hook of the project's, such as Babel's, is waiting for the source.
      if (Object.hasOwn(module, '_compile')) return module._compile(readFileSync(path, 'utf8'), path);
      const { code, format } = compiled(path);
      module._compile(code, path, format);
    };
  }
  around(Module, '_resolveFilename', (original, _, [specifier, parent, ...rest]) =>
    resolving(specifier, rest[1]?.paths ? undefined : (parent?.filename ?? undefined), 'commonjs', (path) =>
      original(path ?? specifier, parent, ...rest),
    ),
  );
}

/** The function that is a CommonJS file's body, unless it is no such file. @param {string} path @param {string} source */
function wrapperOf(path, source) {
  const known = wrappers.get(path);
  if (known?.source === source) return known.wrapper;
  try {
    const { function: wrapper } = binding('contextify').compileFunctionForCJSLoader(source, path, false, false);
    wrappers.set(path, { source, wrapper });
    return /** @type {Function} */ (wrapper);
  } catch {
    return undefined;
  }
}

/** Runs each CommonJS file from one function, so that V8 compiles and optimises it once for all test files. */
function keepCompiledCode() {
  const [wrap, head] = [Module.wrap, Module.wrapper[0]];
  const original = Module.prototype._compile;
  /** @param {string} source @param {string} path @param {string} [format] */
  Module.prototype._compile = function _compile(source, path, format) {
    const special = Module.wrap !== wrap || Module.wrapper[0] !== head || process.sourceMapsEnabled || config.debug;
    const wrapper = !special && (format ?? 'commonjs') === 'commonjs' && wrapperOf(path, source);
    if (!wrapper) return apply(original, this, [source, path, format]);
    return apply(wrapper, this.exports, [this.exports, helpers.makeRequireFunction(this), this, path, dirname(path)]);
  };
}

/** Makes stack traces name places in the user's source. */
function mapTraces() {
  const original = Error.prepareStackTrace;
  /** @type {Map<string, string>} */
  const places = new Map();
  /** @param {string} whole @param {string} file @param {string} line @param {string} column */
  const map = (whole, file, line, column) => {
    const path = pathOf(file) ?? file;
    if (!places.has(whole) && transpiled.has(path)) {
      const origin = ask({ about: 'origin', path, line: Number(line), column: Number(column) });
      places.set(whole, origin ? `${path}:${origin[0]}:${origin[1]}` : whole);
    }
    return places.get(whole) ?? whole;
  };
  Error.prepareStackTrace = (error, frames) => {
    const trace = original?.(error, frames) ?? [Error.prototype.toString.call(error), ...frames].join('\n    at ');
    return transpiled.size === 0 ? trace : trace.replace(/(?<=^ {4}at (?:async )?(?:[^/]* \()?)((?:file:)?\/.*):(\d+):(\d+)(?=\)?$)/gm, map);
  };
}

/** Whether the project has changed how `require` loads such a file. @param {string} path */
function isHooked(path) {
  return Module._extensions[extname(path)] !== handlers[extname(path)] && !/\.m[jt]s$/.test(path);
}

/** @param {string} path */
function isModule(path) {
  if (isHooked(path) && ask({ about: 'type', path }) !== 'module') return false;
  if (TRANSPILED.test(path)) return compiled(path).format === 'module';
  if (/\.[cm]js$/.test(path)) return path.endsWith('.mjs');
  if (!path.endsWith('.js')) return false;
  const type = ask({ about: 'type', path });
  if (type) return type === 'module';
  const source = readFileSync(path, 'utf8');
  return !wrapperOf(path, source) && binding('contextify').containsModuleSyntax?.(source, path, path);
}
/** @type {Map<string, boolean>} */
const formats = new Map();

function cascadedLoader() {
  return internal('internal/modules/esm/loader').getOrInitializeCascadedLoader();
}

/** @param {string} specifier @param {string} [parent] @returns {Promise<any>} */
function importModule(specifier, parent) {
  return cascadedLoader().import(specifier, parent, { __proto__: null });
}

/** Loads a file; CommonJS at once. @param {string} path @param {boolean} main As the program, if so. */
async function loadFile(path, main) {
  if (!formats.has(path)) formats.set(path, isModule(path));
  if (formats.get(path)) return importModule(pathToFileURL(path).href, main ? undefined : pathToFileURL(__filename).href);
  return Module._load(path, main ? null : module, main);
}

/** Loads what `--require` and `--import` name. There is a promise only where there is something to wait for. */
function preload() {
  const parent = `${process.cwd()}/package.json`;
  for (const name of config.flags.requires) Module.createRequire(parent)(name);
  if (config.flags.imports.length === 0) return undefined;
  return (async () => {
    for (const name of config.flags.imports) await importModule(name, pathToFileURL(parent).href);
  })();
}

/** Makes the next load of each module evaluate it again. @param {(path: string) => boolean} [keeps] */
function forget(keeps) {
  for (const path of Object.keys(Module._cache)) if (!keeps?.(path)) delete Module._cache[path];
  /** @type {any} */ (module).children.length = 0;
  /** @type {any} */ (process).mainModule = undefined;
  if (BuiltinModule.map.get('internal/modules/esm/module_map').loaded) cascadedLoader();
  for (const url of modules?.loadCache.keys() ?? []) {
    const builtin = url.startsWith('node:');
    if (keeps && (builtin || keeps(url))) continue;
    Map.prototype.delete.call(modules.loadCache, url);
    // The names that a built-in module exports are bound when it is first imported.
    if (builtin) BuiltinModule.map.get(url.slice('node:'.length)).module = undefined;
  }
}

function install() {
  Object.defineProperty(Module, 'builtinModules', {
    value: Object.freeze(Module.builtinModules.filter((/** @type {string} */ id) => !id.startsWith('internal/'))),
  });
  keepCompiledCode();
  teachImport();
  if (config.typescript) {
    teachRequire();
    mapTraces();
  }
  handlers = { ...Module._extensions };
}

/** @returns {Map<string, unknown>} */
const moduleUrls = () => modules?.loadCache ?? new Map();

module.exports = { moduleUrls, forget, install, isHooked, isTranspiled: (/** @type {string} */ path) => transpiled.has(path), loadFile, preload };
