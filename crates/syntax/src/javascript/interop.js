"use strict";
// oxlint-disable-next-line no-unused-vars
var __interop = {
  export(getters) {
    Object.defineProperty(exports, "__esModule", { value: true });
    for (const [name, read] of Object.entries(getters)) __interop.live(exports, name, read);
  },
  live(target, name, read) {
    const get = () => {
      // In a cycle, CommonJS sees an export that is not yet initialised as undefined.
      try {
        return read();
      } catch {
        return undefined;
      }
    };
    const set = (value) => void Object.defineProperty(target, name, { value, writable: true });
    Object.defineProperty(target, name, { get, set, enumerable: true, configurable: true });
  },
  settle(names) {
    // Mocking libraries want plain properties.
    for (const name of names) Object.defineProperty(exports, name, { value: exports[name], writable: true });
  },
  star(from, target = exports) {
    for (const name of Object.keys(Object(from))) {
      if (name !== "default" && !Object.hasOwn(target, name)) __interop.live(target, name, () => from[name]);
    }
    return target;
  },
  isModule: (from) => from?.__esModule || from?.[Symbol.toStringTag] === "Module",
  default: (from) => (__interop.isModule(from) ? from : { default: from }),
  namespace: (from) => (__interop.isModule(from) ? from : __interop.star(from, { default: from })),
};
