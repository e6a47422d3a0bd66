import { host } from "./host.js";
import { headerPairs, parseJson, payload, send, textOf } from "./request.js";

const CONTENT = Symbol();

/** A body is read in full when it arrives, and can be read any number of times. */
class Message {
  #content;
  #makeHeaders;
  /** @type {import("./headers.js").Headers | undefined} */
  #headers;

  /** @param {unknown} body @param {unknown} headers A function gives them only when they are first read. */
  constructor(body, headers) {
    const held = payload(body);
    this.#content = held?.content;
    if (typeof headers === "function") {
      this.#makeHeaders = headers;
      return;
    }
    this.#headers = new (host.load("headers").Headers)(headers);
    if (held?.type && !this.headers.has("content-type")) this.headers.set("content-type", held.type);
  }

  /** @returns {import("./headers.js").Headers} */
  get headers() {
    return (this.#headers ??= this.#makeHeaders?.());
  }

  get [CONTENT]() {
    return this.#content;
  }

  #bytes() {
    return typeof this.#content === "object" ? this.#content : host.encode(this.#content ?? "");
  }

  async bytes() {
    return this.#bytes().slice();
  }

  async arrayBuffer() {
    return this.#bytes().slice().buffer;
  }

  async blob() {
    return new (host.load("blob").Blob)([this.#bytes()], { type: this.headers.get("content-type") ?? "" });
  }

  async text() {
    return textOf(this.#bytes());
  }

  async json() {
    return parseJson(textOf(this.#bytes()));
  }
}

export class Request extends Message {
  /** @param {unknown} input @param {any} [init] */
  constructor(input, init = {}) {
    /** @type {any} */
    const base = input instanceof Request ? input : { url: input };
    super(init.body ?? base[CONTENT], init.headers ?? base.headers);
    this.url = String(base.url);
    this.method = String(init.method ?? base.method ?? "GET").toUpperCase();
    /** @type {string} */
    this.redirect = init.redirect ?? base.redirect ?? "follow";
    /** @type {string} */
    this.credentials = init.credentials ?? base.credentials ?? "same-origin";
    /** @type {unknown} */
    this.signal = init.signal ?? base.signal;
  }

  clone() {
    return new Request(this);
  }
}

export class Response extends Message {
  /** @param {unknown} [body] @param {any} [init] */
  constructor(body, init = {}) {
    super(body, init.headers);
    /** @type {number} */
    this.status = init.status ?? 200;
    this.statusText = String(init.statusText ?? "");
    this.ok = this.status >= 200 && this.status < 300;
    this.url = String(init.url ?? "");
    this.redirected = Boolean(init.redirected);
  }

  /** @param {unknown} value @param {any} [init] */
  static json(value, init) {
    return new Response({ toJSON: () => value }, init);
  }

  clone() {
    return new Response(this[CONTENT], this);
  }
}

/** @param {import("./host.js").Head} head @param {Uint8Array} bytes */
function respond(head, bytes) {
  const headers = () => host.load("headers").received(head[5]);
  return new Response(bytes, { status: head[0], statusText: head[1], url: head[2], redirected: head[3], headers });
}

/** @param {unknown} input @param {any} [init] */
export function fetch(input, init = {}) {
  try {
    const isRequest = input instanceof Request;
    const all = isRequest ? new Request(input, init) : init;
    const { method = "GET", redirect, signal, credentials } = all;
    const cookies = credentials === "omit" ? false : undefined;
    const options = { redirect, signal, cookies, tls: init.tls, timeout: init.timeout };
    const body = payload(isRequest ? all[CONTENT] : init.body);
    const url = isRequest ? all.url : input;
    return send(method.toUpperCase(), url, headerPairs(all.headers), body, options, respond, new Error());
  } catch (error) {
    return Promise.reject(error);
  }
}
