// Node's `assert`. All that only a failure needs is in mismatch.js, which a passing script never loads.
import { host } from "./host.js";

/** @typedef {string | Error | undefined} Message */
/** @typedef {(actual: any, expected?: any, message?: Message) => void} Check */

/** @type {typeof import("./equal.js") | undefined} */
let comparer;

/** @param {unknown} actual @param {unknown} expected @param {import("./equal.js").Mode} mode @returns {boolean} */
function alike(actual, expected, mode) {
  return /** @type {typeof import("./equal.js")} */ (comparer ??= host.load("equal")).equal(actual, expected, mode);
}

/** @param {string} operator @param {(actual: any, expected: any) => boolean} holds @returns {Check} */
function check(operator, holds) {
  return function (actual, expected, message) {
    if (arguments.length < 2) throw new TypeError(`assert.${operator} needs an actual and an expected value`);
    if (!holds(actual, expected)) throw host.load("mismatch").mismatch(operator, actual, expected, message);
  };
}

/** @param {unknown} text @param {RegExp} pattern @param {boolean} wanted */
function matches(text, pattern, wanted) {
  if (!(pattern instanceof RegExp)) throw new TypeError("the pattern must be a regular expression");
  return typeof text === "string" && text.search(pattern) >= 0 === wanted;
}

/** @param {unknown} a @param {unknown} b */
// oxlint-disable-next-line eqeqeq
const loosely = (a, b) => a == b || Object.is(a, b);

/** @param {string} name @returns {(...args: unknown[]) => unknown} */
function deferred(name) {
  return (...args) => host.load("mismatch")[name](...args);
}

/** A function that checks for truth, as `assert` and `assert.strict` both are. */
function truthCheck() {
  return (/** @type {unknown} */ value, /** @type {Message} */ message) => {
    if (value instanceof Promise) throw new TypeError("a promise is always truthy; `await` it");
    if (!value) throw host.load("mismatch").mismatch("ok", value, true, message);
  };
}

const checks = {
  ok: truthCheck(),
  equal: check("equal", loosely),
  notEqual: check("notEqual", (a, b) => !loosely(a, b)),
  strictEqual: check("strictEqual", Object.is),
  notStrictEqual: check("notStrictEqual", (a, b) => !Object.is(a, b)),
  deepEqual: check("deepEqual", (a, b) => alike(a, b, "loose")),
  notDeepEqual: check("notDeepEqual", (a, b) => !alike(a, b, "loose")),
  deepStrictEqual: check("deepStrictEqual", (a, b) => alike(a, b, "strict")),
  notDeepStrictEqual: check("notDeepStrictEqual", (a, b) => !alike(a, b, "strict")),
  partialDeepStrictEqual: check("partialDeepStrictEqual", (a, b) => alike(a, b, "partial")),
  matchObject: check("matchObject", (a, b) => alike(a, b, "pattern")),
  match: check("match", (text, pattern) => matches(text, pattern, true)),
  doesNotMatch: check("doesNotMatch", (text, pattern) => matches(text, pattern, false)),
  fail: deferred("fail"),
  ifError: deferred("ifError"),
  throws: deferred("throws"),
  doesNotThrow: deferred("doesNotThrow"),
  rejects: deferred("rejects"),
  doesNotReject: deferred("doesNotReject"),
};

export const strict = Object.assign(truthCheck(), checks, {
  equal: checks.strictEqual,
  notEqual: checks.notStrictEqual,
  deepEqual: checks.deepStrictEqual,
  notDeepEqual: checks.notDeepStrictEqual,
});

export const assert = Object.assign(truthCheck(), checks);

for (const flavour of [assert, strict]) {
  Object.defineProperties(flavour, {
    strict: { value: strict },
    AssertionError: { get: () => host.load("mismatch").AssertionError },
  });
}
