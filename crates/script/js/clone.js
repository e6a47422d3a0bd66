/** @param {unknown} value */
export function structuredClone(value) {
  const copies = new Map();

  /** @param {any} item @returns {any} */
  function copy(item) {
    if (typeof item === "function" || typeof item === "symbol" || item instanceof Promise) {
      throw new TypeError(`${String(item)} cannot be cloned`);
    }
    if (typeof item !== "object" || item === null) return item;
    if (copies.has(item)) return copies.get(item);
    const twin = shell(item);
    copies.set(item, twin);
    if (item instanceof Map) for (const [key, held] of item) twin.set(copy(key), copy(held));
    else if (item instanceof Set) for (const held of item) twin.add(copy(held));
    else if (!ArrayBuffer.isView(item)) {
      for (const [key, held] of Object.entries(item)) {
        Object.defineProperty(twin, key, { value: copy(held), enumerable: true, writable: true, configurable: true });
      }
    }
    return twin;
  }

  /** The copy of an object, without the objects in it. @param {any} item @returns {any} */
  function shell(item) {
    if (Array.isArray(item)) return Object.assign([], { length: item.length });
    if (item instanceof ArrayBuffer) return item.slice(0);
    if (item instanceof Map) return new Map();
    if (item instanceof Set) return new Set();
    if (item instanceof Error) return Object.setPrototypeOf(new Error(item.message), Object.getPrototypeOf(item));
    const { constructor, buffer, byteOffset, length, byteLength } = item;
    if (ArrayBuffer.isView(item)) return new constructor(copy(buffer), byteOffset, length ?? byteLength);
    return item instanceof Date || item instanceof RegExp ? new constructor(item) : {};
  }

  return copy(value);
}
