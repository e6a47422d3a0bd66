// What `fetch` and `http` share: bodies, and the request itself.
import { host } from "./host.js";
import { outcome } from "./operations.js";

/** Forms and blobs define this method, which gives their `Payload`. */
export const PAYLOAD = Symbol();

/** @typedef {{content: import("./host.js").Bytes, type?: string}} Payload */

/**
 * The bytes of a buffer or of a view on one, and otherwise nothing.
 * @param {unknown} value
 */
export function bytesOf(value) {
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  return ArrayBuffer.isView(value) ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength) : undefined;
}

/** @param {any} body @returns {Payload | undefined} */
export function payload(body) {
  if (body === undefined || body === null) return undefined;
  if (typeof body === "string") return { content: body, type: "text/plain;charset=UTF-8" };
  if (body instanceof Uint8Array) return { content: body };
  if (body[PAYLOAD]) return body[PAYLOAD]();
  const content = bytesOf(body);
  return content ? { content } : { content: JSON.stringify(body), type: "application/json" };
}

/**
 * Pairs of strings from an object or from an iterable of pairs. A list repeats its name.
 * @param {any} source @returns {import("./host.js").Pairs}
 */
export function pairsOf(source) {
  /** @type {import("./host.js").Pairs} */
  const pairs = [];
  if (!source) return pairs;
  if (typeof source !== "object") throw new TypeError(`expected an object of names and values, got ${source}`);
  for (const [name, values] of source[Symbol.iterator] ? source : Object.entries(source)) {
    if (Array.isArray(values)) for (const value of values) pairs.push([String(name), String(value)]);
    else if (values !== undefined) pairs.push([String(name), String(values)]);
  }
  return pairs;
}

/** Headers as `send` takes them. @param {unknown} source */
export function headerPairs(source) {
  const pairs = pairsOf(source);
  for (const pair of pairs) pair[0] = pair[0].toLowerCase();
  return pairs;
}

/** @param {Uint8Array} bytes @param {string | null} [type] */
export function textOf(bytes, type) {
  if (type?.includes("harset") && /charset="?(iso-8859-1|latin1)\b/i.test(type)) {
    return Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
  }
  const text = host.decode(bytes, false);
  return text[0] === "\uFEFF" ? text.slice(1) : text;
}

/** @param {string} text */
export function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new SyntaxError(`the body is ${text ? `not JSON: ${Object(error).message}` : "empty, not JSON"}`);
  }
}

/**
 * @template T
 * @param {string} method @param {unknown} url @param {import("./host.js").Pairs} headers Names in lower case.
 * @param {Payload | undefined} body @param {any} options
 * @param {(head: import("./host.js").Head, bytes: Uint8Array) => T} make @param {Error} site
 */
export function send(method, url, headers, body, options, make, site) {
  if (body?.type) {
    const type = /** @type {[string, string]} */ (["content-type", body.type]);
    if (headers.length === 0) headers = [type];
    else if (!headers.some(([name]) => name === type[0])) headers = [...headers, type];
  }
  const { query, cookies, redirect, tls } = options;
  const isPlain = !query?.length && cookies === undefined && redirect === undefined && tls === undefined;
  const choices = isPlain ? undefined : { query, cookies, redirect, tls };
  const base = options.baseUrl ?? /** @type {any} */ (globalThis).config["base-url"];
  /** @param {number | undefined} timeout */
  const start = (timeout) => host.request([method, String(url), base], headers, choices, body?.content, timeout);
  return outcome(start, options, make, site);
}
