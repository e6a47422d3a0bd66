// Waiting for the host.
import { host } from "./host.js";

/** @typedef {(fault: import("./host.js").Fault | undefined, value: any, bytes: Uint8Array) => void} Waiter */

/** @type {Map<number, Waiter>} */
const waiters = new Map();

/**
 * The host calls this when an operation or a timer has come to its end.
 * @param {number} id @param {import("./host.js").Fault | undefined} fault @param {unknown} value @param {Uint8Array} bytes
 */
export function settle(id, fault, value, bytes) {
  const waiter = waiters.get(id);
  waiters.delete(id);
  waiter?.(fault, value, bytes);
}

/** @param {number} id @param {Waiter} waiter */
export function when(id, waiter) {
  waiters.set(id, waiter);
  return id;
}

/** @param {number} id */
export function cancel(id) {
  if (waiters.delete(id)) host.cancel(id);
}

/**
 * Milliseconds, from a number of them or from text such as "5s".
 * @param {number | string} span
 */
export function milliseconds(span) {
  if (typeof span === "number" && span >= 0) return span;
  const [, count, unit] = /^(\d+(?:\.\d+)?) ?(ms|s|m|h)$/.exec(String(span)) ?? [];
  if (!unit) throw new TypeError(`${span} is not a duration; give milliseconds, or text like "5s"`);
  return Number(count) * ({ s: 1e3, m: 6e4, h: 36e5 }[unit] ?? 1);
}

/**
 * @param {object} operation
 * @param {{input?: import("./host.js").Bytes, timeout?: number | string, signal?: any}} options
 * @returns {Promise<{value: any, bytes: Uint8Array}>}
 */
export function perform(operation, { input, timeout, signal }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const id = host.start(operation, input, timeout === undefined ? undefined : milliseconds(timeout));
    const abort = () => {
      cancel(id);
      reject(signal.reason);
    };
    signal?.addEventListener("abort", abort);
    when(id, (fault, value, bytes) => {
      signal?.removeEventListener("abort", abort);
      if (!fault) return resolve({ value, bytes });
      const error = Object.defineProperty(new Error(fault.message), "name", { value: fault.name, writable: true });
      reject(fault.code ? Object.assign(error, { code: fault.code }) : error);
    });
  });
}

/**
 * Does `work`, and adds the caller's stack to what it throws. QuickJS forgets the caller at an `await`.
 * @template T
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function traced(work) {
  const site = new Error();
  try {
    return await work();
  } catch (error) {
    if (error instanceof Error) Reflect.defineProperty(error, "stack", { value: `${error.stack}${site.stack}` });
    throw error;
  }
}

/**
 * Makes a function that starts each job only when those before it have ended.
 * @returns {<T>(job: () => Promise<T>) => Promise<T>}
 */
export function queue() {
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();
  return (job) => {
    const result = last.then(job);
    last = result.catch(() => {});
    return result;
  };
}

/**
 * A mistyped option would otherwise be a check that silently does not happen.
 * @param {object} options @param {string[]} known
 */
export function checkOptions(options, known) {
  for (const name in options) {
    if (!known.includes(name)) throw new TypeError(`\`${name}\` is not an option; there are ${known.join(", ")}`);
  }
}
