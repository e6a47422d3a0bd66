// Deep comparison.

/**
 * `loose`, `strict` and `partial` are those of Node's deepEqual, deepStrictEqual and
 * partialDeepStrictEqual. `pattern` is `partial`, except that lists match item for item, and that a
 * regular expression, a class or a function on the expected side tests the value.
 * @typedef {"loose" | "strict" | "partial" | "pattern"} Mode
 */

/** Built-in objects with private state define this method, to give that state. */
const SHOWN = Symbol.for("muster.shown");

/** @type {Map<unknown, string>} */
const PRIMITIVES = new Map([String, Number, Boolean, BigInt].map((kind) => [kind, kind.name.toLowerCase()]));

/** @param {object} object @param {string | symbol} key */
const has = (object, key) => Object.prototype.propertyIsEnumerable.call(object, key);

/** @param {unknown} value */
const tag = (value) => Object.prototype.toString.call(value);

/** @param {any} actual @param {any} expected @param {Mode} mode @param {unknown[][]} path @returns {boolean} */
export function equal(actual, expected, mode, path = []) {
  if (Object.is(actual, expected)) return true;
  if (mode === "pattern") {
    if (expected instanceof RegExp) return typeof actual === "string" && actual.search(expected) >= 0;
    if (PRIMITIVES.has(expected)) return typeof actual === PRIMITIVES.get(expected);
    if (typeof expected === "function") return passes(actual, expected);
  }
  const objects = [actual, expected].filter((side) => typeof side === "object" && side !== null).length;
  // oxlint-disable-next-line eqeqeq
  if (objects < 2) return mode === "loose" && objects === 0 && actual == expected;
  if (path.some(([a, b]) => a === actual && b === expected)) return true;
  path.push([actual, expected]);
  const verdict = sameObjects(actual, expected, mode, (a, b) => equal(a, b, mode, path));
  path.pop();
  return verdict;
}

/** Whether a value is of a class, or makes a function give exactly `true`. @param {unknown} value @param {any} test */
export function passes(value, test) {
  if (test.prototype && value instanceof test) return true;
  const isClass = /^class\b|\[native code\]/.test(Function.prototype.toString.call(test)) && test.prototype;
  return !isClass && test(value) === true;
}

/** @param {any} a @param {any} b @param {Mode} mode @param {(a: unknown, b: unknown) => boolean} same */
function sameObjects(a, b, mode, same) {
  const whole = mode === "loose" || mode === "strict";
  if (mode === "strict" && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
  if (tag(a) !== tag(b) && !(mode === "pattern" && tag(b) === "[object Object]" && !Array.isArray(a))) return false;
  if (b[SHOWN] || (whole && a[SHOWN])) return Boolean(a[SHOWN] && b[SHOWN]) && same(a[SHOWN](), b[SHOWN]());
  if (!sameContents(a, b, whole, same)) return false;
  if (Array.isArray(b) || ArrayBuffer.isView(b)) {
    const [all, wanted] = [a, b].map((list) => /** @type {unknown[]} */ (list));
    if (mode === "partial") return isSubsequence(all, wanted, same);
    if (all.length !== wanted.length) return false;
  }
  /** @param {object} side */
  const keys = (side) => (mode === "loose" ? Object.keys(side) : Reflect.ownKeys(side).filter((key) => has(side, key)));
  const wanted = keys(b);
  if (whole && keys(a).length !== wanted.length) return false;
  return wanted.every((key) => (mode === "pattern" || has(a, key)) && same(a[key], b[key]));
}

/**
 * Compares what objects hold outside their keys.
 * @param {any} a @param {any} b @param {boolean} whole @param {(a: unknown, b: unknown) => boolean} same
 */
function sameContents(a, b, whole, same) {
  if (b instanceof RegExp) return String(a) === String(b);
  if (b instanceof Error) return a.name === b.name && a.message === b.message && same(a.cause, b.cause);
  if (b instanceof ArrayBuffer) return same(new Uint8Array(a), new Uint8Array(b));
  if (b instanceof DataView) {
    const [x, y] = [a, b].map((view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
    return same(x, y);
  }
  if (b instanceof Promise || b instanceof WeakMap || b instanceof WeakSet) return false;
  if (b instanceof Set || b instanceof Map) {
    if (whole && a.size !== b.size) return false;
    const rest = new Map(a.entries());
    return [...b.entries()].every(([key, value]) => {
      if (rest.has(key) && same(rest.get(key), value)) return rest.delete(key);
      for (const [other, held] of rest) if (same(other, key) && same(held, value)) return rest.delete(other);
      return false;
    });
  }
  const boxed = [Date, Number, String, Boolean, BigInt, Symbol].some((kind) => b instanceof kind);
  return !boxed || Object.is(a.valueOf(), b.valueOf());
}

/** @param {unknown[]} all @param {unknown[]} wanted @param {(a: unknown, b: unknown) => boolean} same */
function isSubsequence(all, wanted, same) {
  let found = 0;
  for (const item of all) if (found < wanted.length && same(item, wanted[found])) found++;
  return found === wanted.length;
}
