import { host } from "./host.js";
import { checkOptions } from "./operations.js";
import { headerPairs, pairsOf, parseJson, payload, send, textOf } from "./request.js";

const OPTIONS = "body headers query bearer basic baseUrl redirect cookies tls timeout signal".split(" ");

/** @param {string | null} type */
const isJson = (type) => type === "application/json" || /^[^;]*json\s*(;|$)/i.test(type ?? "");

/** A response that has been read in full, so nothing more needs awaiting. */
class Reply {
  #type;
  #lines;
  #bytes;
  /** @type {unknown} */
  #headers;
  /** @type {unknown} */
  #body;

  /** @param {import("./host.js").Head} head @param {Uint8Array} bytes */
  constructor(head, bytes) {
    this.status = head[0];
    this.statusText = head[1];
    this.ok = head[0] >= 200 && head[0] < 300;
    this.url = head[2];
    this.redirected = head[3];
    this.#type = head[4];
    this.#lines = head[5];
    this.#bytes = bytes;
  }

  get headers() {
    return (this.#headers ??= host.load("headers").received(this.#lines));
  }

  /** Parsed where the response says that it is JSON, and otherwise its text. */
  get body() {
    return (this.#body ??= this.#bytes.length > 0 && isJson(this.#type) ? this.json() : this.text());
  }

  text() {
    return textOf(this.#bytes, this.#type);
  }

  json() {
    return parseJson(this.text());
  }

  bytes() {
    return this.#bytes;
  }

  [Symbol.for("muster.shown")]() {
    return { status: this.status, url: this.url, body: this.text() };
  }
}

/** The headers that the options ask for. @param {any} options */
function headersOf(options) {
  const { headers, bearer, basic } = options;
  const pairs = headerPairs(headers);
  if ("bearer" in options) {
    if (typeof bearer !== "string") throw new TypeError(`the bearer token is ${bearer}, not a string`);
    pairs.push(["authorization", `Bearer ${bearer}`]);
  }
  if ("basic" in options) {
    if (!Array.isArray(basic) || basic.includes(undefined)) throw new TypeError("`basic` must be [user, password]");
    pairs.push(["authorization", `Basic ${host.base64(basic.join(":"))}`]);
  }
  return pairs;
}

/** Lays options over others. The result's `headers` holds the credentials. @param {any} base @param {any} options */
function merge(base, options) {
  if (options === undefined) return base;
  checkOptions(options, OPTIONS);
  const headers = headersOf(options);
  const inherited = base.headers.filter((/** @type {string[]} */ [name]) => !headers.some(([own]) => own === name));
  const query = [...base.query, ...pairsOf(options.query)];
  return { ...base, ...options, query, headers: [...inherited, ...headers] };
}

/** @param {import("./host.js").Head} head @param {Uint8Array} bytes */
const reply = (head, bytes) => new Reply(head, bytes);

/** @param {object} defaults */
function client(defaults) {
  /**
   * Each frame adds to the cost of `site`, so the function that the script calls makes it.
   * @param {Error} site @param {string} method @param {unknown} url @param {any} [options] @param {unknown} [body]
   */
  const begin = (site, method, url, options, body = options?.body) => {
    try {
      const all = merge(defaults, options);
      return send(method.toUpperCase(), url, all.headers, payload(body), all, reply, site);
    } catch (error) {
      return Promise.reject(error);
    }
  };
  /** @type {(method: string, url: unknown, options?: object, body?: unknown) => Promise<Reply>} */
  const request = (method, url, options, body) => begin(new Error(), method, url, options, body);
  /** @param {string} method @returns {(url: unknown, options?: object) => Promise<Reply>} */
  const plain = (method) => (url, options) => begin(new Error(), method, url, options);
  /** @param {string} method @returns {(url: unknown, body?: unknown, options?: object) => Promise<Reply>} */
  const laden = (method) => (url, body, options) => begin(new Error(), method, url, options, body);
  return {
    request,
    get: plain("GET"),
    head: plain("HEAD"),
    options: plain("OPTIONS"),
    delete: plain("DELETE"),
    post: laden("POST"),
    put: laden("PUT"),
    patch: laden("PATCH"),
    /** @param {object} options @returns {object} */
    with: (options) => client(merge(defaults, options)),
    cookies: () => host.cookies(),
    clearCookies: () => host.forget(),
  };
}

export const http = client({ headers: [], query: [] });
