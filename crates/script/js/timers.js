import { host } from "./host.js";
import { cancel, checkOptions, milliseconds, traced, when } from "./operations.js";

/** The id that a script holds, and that of the host's timer, which an interval renews. */
const timers = new Map();

/** @param {Function} callback @param {unknown} delay @param {unknown[]} args @param {boolean} repeats */
function schedule(callback, delay, args, repeats) {
  if (typeof callback !== "function") throw new TypeError("a timer needs a function");
  const arm = () => when(host.timer(Math.max(Number(delay) || 0, repeats ? 1 : 0), false), fire);
  const fire = () => {
    if (repeats) timers.set(id, arm());
    else timers.delete(id);
    callback(...args);
  };
  const id = arm();
  timers.set(id, id);
  return id;
}

/** @param {Function} callback @param {number} [delay] @param {unknown[]} args */
export function setTimeout(callback, delay, ...args) {
  return schedule(callback, delay, args, false);
}

/** @param {Function} callback @param {number} [delay] @param {unknown[]} args */
export function setInterval(callback, delay, ...args) {
  return schedule(callback, delay, args, true);
}

/** @param {number} id */
export function clearTimeout(id) {
  cancel(timers.get(id));
  timers.delete(id);
}

export { clearTimeout as clearInterval };

/** @param {number | string} span @returns {Promise<void>} */
export function sleep(span) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds(span)));
}

/**
 * Calls `check` until it neither throws nor gives `false`, `null`, `0` or `""`.
 * @template T
 * @param {() => T | Promise<T>} check
 * @param {{timeout?: number | string, interval?: number | string}} [options]
 */
export function eventually(check, options = {}) {
  return traced(async () => {
    if (typeof check !== "function") throw new TypeError("eventually needs a function, to call again and again");
    checkOptions(options, ["timeout", "interval"]);
    const [limit, interval] = [milliseconds(options.timeout ?? 10_000), milliseconds(options.interval ?? 100)];
    const deadline = performance.now() + limit;
    for (let tries = 1; ; tries++) {
      let failure;
      try {
        const value = await check();
        if (value || value === undefined) return value;
        failure = new (host.load("mismatch").AssertionError)({ message: `the check gave ${JSON.stringify(value)}` });
      } catch (error) {
        if (error instanceof host.load("system").Skip) throw error;
        failure = error;
      }
      const left = deadline - performance.now();
      if (left <= 0) {
        const message = `still failing after ${limit}ms and ${tries} tries: ${Object(failure).message ?? failure}`;
        throw failure instanceof Error ? Object.defineProperty(failure, "message", { value: message }) : new Error(message);
      }
      await sleep(Math.min(interval, left));
    }
  });
}
