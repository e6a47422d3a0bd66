import { host } from "./host.js";
import { when } from "./operations.js";

const ABORT = Symbol();

/** @param {string} name @param {string} message */
const named = (name, message) => Object.defineProperty(new Error(message), "name", { value: name });

export class AbortSignal {
  aborted = false;
  /** @type {unknown} */
  reason;
  /** @type {Function | null} */
  onabort = null;
  /** @type {Set<Function>} */
  #listeners = new Set();

  /** @param {unknown} [reason] */
  static abort(reason) {
    return new AbortSignal()[ABORT](reason);
  }

  /** Its timer does not keep the script alive. @param {number} delay */
  static timeout(delay) {
    const signal = new AbortSignal();
    when(host.timer(delay, true), () => signal[ABORT](named("TimeoutError", `timed out after ${delay}ms`)));
    return signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    const joint = new AbortSignal();
    for (const signal of signals) {
      if (signal.aborted) joint[ABORT](signal.reason);
      signal.addEventListener("abort", () => joint[ABORT](signal.reason));
    }
    return joint;
  }

  /** @param {string} type @param {Function} listener */
  addEventListener(type, listener) {
    if (type === "abort") this.#listeners.add(listener);
  }

  /** @param {string} type @param {Function} listener */
  removeEventListener(type, listener) {
    if (type === "abort") this.#listeners.delete(listener);
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }

  /** @param {unknown} reason */
  [ABORT](reason = named("AbortError", "the operation was aborted")) {
    if (this.aborted) return this;
    this.aborted = true;
    this.reason = reason;
    for (const listener of [this.onabort, ...this.#listeners]) listener?.call(this, { type: "abort", target: this });
    return this;
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason) {
    this.signal[ABORT](reason);
  }
}
