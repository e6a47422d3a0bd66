import { CHANGED, Entries, LIST } from "./entries.js";
import { host } from "./host.js";
import { PAYLOAD, pairsOf } from "./request.js";

/** @param {string} query */
const parse = (query) => host.pairs(query.startsWith("?") ? query.slice(1) : query);

export class URLSearchParams extends Entries {
  /** @param {unknown} [init] */
  constructor(init) {
    super();
    this[LIST] = typeof init === "string" ? parse(init) : pairsOf(init);
  }

  get size() {
    return this[LIST].length;
  }

  sort() {
    this[LIST].sort(([a], [b]) => Number(a > b) - Number(a < b));
    this[CHANGED]();
  }

  toString() {
    return host.query(this[LIST]);
  }

  [PAYLOAD]() {
    return { content: this.toString(), type: "application/x-www-form-urlencoded;charset=UTF-8" };
  }
}

/** @param {unknown} text @param {unknown} base @param {string} [part] @param {string} [value] */
function partsOf(text, base, part, value) {
  const parts = host.url(String(text), base === undefined ? base : String(base), part, value);
  if (!parts) throw new TypeError(`Invalid URL: ${value ?? text}`);
  return parts;
}

export class URL {
  #parts;
  #params = new URLSearchParams();

  /** @param {unknown} text @param {unknown} [base] */
  constructor(text, base) {
    this.#parts = partsOf(text, base);
    this.#params[LIST] = parse(this.#parts.search);
    const value = () => (this.#parts = partsOf(this, undefined, "search", String(this.#params)));
    Object.defineProperty(this.#params, CHANGED, { value });
  }

  static {
    for (const part of "href protocol username password host hostname port pathname search hash".split(" ")) {
      Object.defineProperty(this.prototype, part, {
        /** @this {URL} */
        get() {
          return this.#parts[part];
        },
        /** @this {URL} @param {unknown} value */
        set(value) {
          this.#parts = partsOf(this, undefined, part, String(value));
          this.#params[LIST] = parse(this.#parts.search);
        },
      });
    }
  }

  /** @param {unknown} text @param {unknown} [base] */
  static parse(text, base) {
    try {
      return new URL(text, base);
    } catch {
      return null;
    }
  }

  /** @param {unknown} text @param {unknown} [base] */
  static canParse(text, base) {
    return URL.parse(text, base) !== null;
  }

  get origin() {
    return this.#parts.origin;
  }

  get searchParams() {
    return this.#params;
  }

  toString() {
    return this.#parts.href;
  }

  toJSON() {
    return this.#parts.href;
  }

  [Symbol.for("muster.shown")]() {
    return this.#parts.href;
  }
}
