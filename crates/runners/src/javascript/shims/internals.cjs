// The parts of Node that `--expose-internals` opens. With them, each file gets Node's own loader and
// Node's own node:test afresh, in place of imitations.
'use strict';

const { fileURLToPath } = require('node:url');

/** @type {(id: string) => any} */
const load = require;

/** @type {(id: string) => any} */
const binding = (() => {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return load('internal/test/binding').internalBinding;
  } finally {
    process.emitWarning = emitWarning;
  }
})();

const helpers = load('internal/modules/helpers');
const BuiltinModule = helpers.loadBuiltinModule('fs', 'fs').constructor;

/** A built-in module, loaded as Node loads it for itself. @param {string} id @returns {any} */
function internal(id) {
  return BuiltinModule.map.get(id).compileForInternalLoader();
}

/**
 * Gives a function that evaluates a built-in module anew each time.
 * @param {string} id
 * @param {Record<string, object>} modules What it gets in place of these modules.
 * @param {Record<string, object>} bindings
 */
function renewable(id, modules = {}, bindings = {}) {
  const wrapper = binding('builtins').compileFunction(id);
  const { primordials } = load('internal/test/binding');
  const find = (/** @type {string} */ name) => modules[name] ?? internal(name);
  const bind = (/** @type {string} */ name) => bindings[name] ?? binding(name);
  return () => {
    const module = { exports: /** @type {any} */ ({}) };
    wrapper(module.exports, find, module, process, bind, primordials);
    return module.exports;
  };
}

/** Makes Node take these as a built-in module's exports. @param {string} id @param {object} exports */
function substitute(id, exports) {
  Object.assign(BuiltinModule.map.get(id), { exports, loaded: true });
}

/**
 * Replaces a method with one that is handed the original. Where there is no such method, nothing happens.
 * @param {any} owner
 * @param {string} name
 * @param {(original: (...args: any[]) => any, self: any, args: any[]) => any} replacement
 */
function around(owner, name, replacement) {
  if (typeof owner?.[name] !== 'function') return;
  const { apply } = Reflect;
  owner[name] = new Proxy(owner[name], {
    apply: (target, self, args) => replacement((...given) => apply(target, self, given), self, args),
  });
}

/** Node names a module by its path or by its URL. @param {string} name */
const pathOf = (name) => (name.startsWith('file:') ? fileURLToPath(name) : name);

module.exports = { BuiltinModule, around, binding, helpers, internal, pathOf, renewable, substitute };
