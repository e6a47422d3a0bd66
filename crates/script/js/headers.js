import { ENTRY, Entries, LIST } from "./entries.js";
import { pairsOf } from "./request.js";

export class Headers extends Entries {
  /** @param {unknown} [init] */
  constructor(init) {
    super();
    for (const pair of pairsOf(init)) this.append(...pair);
  }

  /** @param {unknown[]} args @returns {[string, string]} */
  [ENTRY](...args) {
    return [String(args[0]).toLowerCase(), String(args[1]).trim()];
  }

  /** @param {string} name */
  get(name) {
    const values = this.getAll(name);
    return values.length > 0 ? values.join(", ") : null;
  }

  getSetCookie() {
    return this.getAll("set-cookie");
  }

  /** Sorted and joined by name, as the standard has it. Cookies cannot be joined. */
  entries() {
    const names = [...new Set(this[LIST].map(([name]) => name))].sort();
    const values = (/** @type {string} */ name) => (name === "set-cookie" ? this.getAll(name) : [this.get(name)]);
    return names.flatMap((name) => values(name).map((value) => /** @type {[string, any]} */ ([name, value]))).values();
  }
}

/** The headers of a `Head`. @param {string} text */
export function received(text) {
  const [headers, lines] = [new Headers(), text.split("\n")];
  for (let at = 1; at < lines.length; at += 2) headers[LIST].push([lines[at - 1], lines[at]]);
  return headers;
}
