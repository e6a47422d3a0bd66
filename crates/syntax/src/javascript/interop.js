'use strict';
// oxlint-disable-next-line no-unused-vars
var __interop = {
  exports,
  /** @param {Record<string, () => unknown>} getters */
  export(getters) {
    Object.defineProperty(exports, '__esModule', { value: true });
    for (const [name, read] of Object.entries(getters)) __interop.live(exports, name, read);
  },
  /** @param {object} target @param {string} name @param {() => unknown} read */
  live(target, name, read) {
    const get = () => {
      // In a cycle, CommonJS sees an export that is not yet initialised as undefined.
      try {
        return read();
      } catch {
        return undefined;
      }
    };
    const set = (/** @type {unknown} */ value) => void Object.defineProperty(target, name, { value, writable: true });
    Object.defineProperty(target, name, { get, set, enumerable: true, configurable: true });
  },
  /** @param {string[]} names */
  settle(names) {
    // Mocking libraries want plain properties.
    for (const name of names) Object.defineProperty(exports, name, { value: Reflect.get(exports, name), writable: true });
  },
  /** @param {any} from @param {object} target */
  star(from, target = exports) {
    for (const name of Object.keys(Object(from))) {
      if (name !== 'default' && !Object.hasOwn(target, name)) __interop.live(target, name, () => from[name]);
    }
    return target;
  },
  isModule: (/** @type {any} */ from) => from?.__esModule || from?.[Symbol.toStringTag] === 'Module',
  /** @returns {any} */
  default: (/** @type {any} */ from) => (__interop.isModule(from) ? from : { default: from }),
  /** @returns {any} */
  namespace: (/** @type {any} */ from) => (__interop.isModule(from) ? from : __interop.star(from, { default: from })),
};
