// Failed assertions, and the assertions about failures.
import { equal, passes } from "./equal.js";
import { host } from "./host.js";
import { inspect } from "./inspect.js";
import { traced } from "./operations.js";

/** @typedef {string | Error | undefined} Message */

export class AssertionError extends Error {
  /** @param {{message?: string, actual?: unknown, expected?: unknown, operator?: string}} details */
  constructor({ message, ...details } = {}) {
    super(message);
    for (const [name, value] of Object.entries({ ...details, name: "AssertionError", code: "ERR_ASSERTION" })) {
      Object.defineProperty(this, name, { value, writable: true, configurable: true });
    }
  }
}

/** @param {string} operator @param {unknown} actual @param {unknown} expected @param {Message} message */
export function mismatch(operator, actual, expected, message) {
  if (message instanceof Error) return message;
  const error = new AssertionError({ message: message ?? explain(operator, actual, expected), actual, expected, operator });
  // A script may compare `message`, so the values join a custom one only when the error is shown.
  if (message !== undefined && operator !== "ok") {
    const value = () => `AssertionError: ${error.message}\n${explain(operator, actual, expected)}`;
    Object.defineProperty(error, "toString", { value });
  }
  return error;
}

/** @param {string} operator @param {unknown} actual @param {unknown} expected */
function explain(operator, actual, expected) {
  switch (operator) {
    case "ok":
      return `expected a truthy value, got ${inspect(actual)}`;
    case "match":
      return `expected a string that matches ${expected}, got ${inspect(actual)}`;
    case "doesNotMatch":
      return `expected a string that does not match ${expected}, got ${inspect(actual)}`;
    case "partialDeepStrictEqual":
      return difference("the value lacks what was expected", relevant(actual, expected, "partial"), expected);
    case "matchObject":
      return difference("the value does not match", relevant(actual, expected, "pattern"), expected);
  }
  if (operator.startsWith("not")) return `expected anything but ${inspect(expected)}, got ${inspect(actual)}`;
  if (!operator.startsWith("deep") && equal(actual, expected, "strict")) {
    return `the values are alike, but are not the same object; use deepStrictEqual\n${inspect(actual)}`;
  }
  return difference("the values differ", actual, expected);
}

/** @param {string} headline @param {unknown} actual @param {unknown} expected */
function difference(headline, actual, expected) {
  const asLines = [actual, expected].every((side) => typeof side === "string" && side.includes("\n"));
  const [got, wanted] = [actual, expected].map((side) =>
    asLines ? String(side).replaceAll("\r", "\\r") : inspect(side, { forDiff: true }),
  );
  if (got === wanted || !`${got}${wanted}`.includes("\n")) return `expected ${wanted}, got ${got}`;
  return `${headline} (- expected, + actual)\n${host.diff(got, wanted)}`.trimEnd();
}

/**
 * `actual` with only what `expected` speaks of, so that a diff shows just what does not match.
 * @param {any} actual @param {any} expected @param {import("./equal.js").Mode} mode @returns {unknown}
 */
function relevant(actual, expected, mode, depth = 0) {
  if (equal(actual, expected, mode)) return expected;
  if (depth > 50 || typeof actual !== "object" || actual === null) return actual;
  if (Array.isArray(actual)) {
    if (!Array.isArray(expected)) return actual;
    return actual.map((item, at) => (at < expected.length ? relevant(item, expected[at], mode, depth + 1) : item));
  }
  if (expected?.constructor !== Object) return actual;
  const keys = Object.keys(expected).filter((key) => key in actual);
  return Object.fromEntries(keys.map((key) => [key, relevant(actual[key], expected[key], mode, depth + 1)]));
}

/** @param {Message} message @returns {never} */
export function fail(message = "Failed") {
  throw message instanceof Error ? message : new AssertionError({ message, operator: "fail" });
}

/** @param {unknown} value */
export function ifError(value) {
  if (value !== undefined && value !== null) fail(`expected no error, got ${inspect(value)}`);
}

/** @param {any} error @param {any} expected */
function fits(error, expected) {
  if (expected === undefined || typeof expected === "string") return true;
  if (expected instanceof RegExp) return String(error).search(expected) >= 0;
  if (typeof expected === "function") return passes(error, expected);
  const keys = [...Object.keys(expected), ...(expected instanceof Error ? ["name", "message"] : [])];
  return keys.every((key) => equal(error?.[key], expected[key], expected[key] instanceof RegExp ? "pattern" : "strict"));
}

/** @param {[unknown] | undefined} caught @param {unknown} expected @param {Message} message */
function demandError(caught, expected, message) {
  if (!caught) fail(message ?? (typeof expected === "string" ? expected : "expected an error, and none came"));
  if (!fits(caught[0], expected)) fail(message ?? `expected an error like ${inspect(expected)}, got ${inspect(caught[0])}`);
}

/** @param {[unknown] | undefined} caught @param {unknown} expected @param {Message} message */
function forbidError(caught, expected, message) {
  if (caught && !fits(caught[0], expected)) throw caught[0];
  if (caught) fail(message ?? `expected no error, got ${inspect(caught[0])}`);
}

/** @param {unknown} action @returns {[unknown] | undefined} */
function thrownBy(action) {
  if (typeof action !== "function") throw new TypeError("expected a function to call");
  try {
    action();
  } catch (error) {
    return [error];
  }
}

/** @param {any} action @returns {Promise<[unknown] | undefined>} */
function rejectionOf(action) {
  const promise = typeof action === "function" ? action() : action;
  if (typeof promise?.then !== "function") throw new TypeError("expected a promise, or a function that gives one");
  return promise.then(
    () => undefined,
    (/** @type {unknown} */ error) => [error],
  );
}

/** @typedef {(action: unknown, expected?: unknown, message?: Message) => unknown} ErrorCheck */

/** @type {ErrorCheck} */
export const throws = (action, expected, message) => demandError(thrownBy(action), expected, message);

/** @type {ErrorCheck} */
export const doesNotThrow = (action, expected, message) => forbidError(thrownBy(action), expected, message);

/** @type {ErrorCheck} */
export const rejects = (action, expected, message) =>
  traced(async () => demandError(await rejectionOf(action), expected, message));

/** @type {ErrorCheck} */
export const doesNotReject = (action, expected, message) =>
  traced(async () => forbidError(await rejectionOf(action), expected, message));
