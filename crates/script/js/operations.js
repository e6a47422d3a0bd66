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
 * Waits for the operation that `start` begins, and gives what `make` makes of its answer.
 * @template T
 * @param {(timeout: number | undefined) => number} start
 * @param {{timeout?: number | string, signal?: any}} options
 * @param {(value: any, bytes: Uint8Array) => T} make
 * @param {Error} [site] Where the script called, for the stack of a fault.
 * @returns {Promise<T>}
 */
export function outcome(start, { timeout, signal }, make, site) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const id = start(timeout === undefined ? undefined : milliseconds(timeout));
    const abort =
      signal &&
      (() => {
        cancel(id);
        reject(trace(signal.reason, site));
      });
    signal?.addEventListener("abort", abort);
    waiters.set(id, (fault, value, bytes) => {
      signal?.removeEventListener("abort", abort);
      if (!fault) return resolve(make(value, bytes));
      const error = Object.defineProperty(new Error(fault.message), "name", { value: fault.name, writable: true });
      reject(trace(fault.code ? Object.assign(error, { code: fault.code }) : error, site));
    });
  });
}

/**
 * @param {object} operation
 * @param {{input?: import("./host.js").Bytes, timeout?: number | string, signal?: any}} options
 */
export function perform(operation, options) {
  /** @param {any} value @param {Uint8Array} bytes */
  const make = (value, bytes) => ({ value, bytes });
  return outcome((timeout) => host.start(operation, options.input, timeout), options, make);
}

/** Adds the stack of the script's call to an error. @param {unknown} error @param {Error | undefined} site */
function trace(error, site) {
  if (site && error instanceof Error) Reflect.defineProperty(error, "stack", { value: `${error.stack}${site.stack}` });
  return error;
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
    throw trace(error, site);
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
