import { host } from "./host.js";

/** @typedef {"hex" | "base64" | "base64url" | "bytes"} Form */

/** @param {Uint8Array} bytes */
const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {Uint8Array} bytes @param {Form} form */
function written(bytes, form) {
  switch (form) {
    case "bytes":
      return bytes;
    case "hex":
      return hex(bytes);
    case "base64":
      return host.base64(bytes);
    case "base64url":
      return host.base64(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  }
  throw new TypeError(`${form} is not hex, base64, base64url or bytes`);
}

export const crypto = {
  randomUUID() {
    const bytes = host.random(16);
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    return hex(bytes).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
  /** @param {ArrayBufferView} array */
  getRandomValues(array) {
    new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(host.random(array.byteLength));
    return array;
  },
  /** @param {string} algorithm @param {import("./host.js").Bytes} data @param {Form} [form] */
  hash: (algorithm, data, form = "hex") => written(host.hash(algorithm, data, undefined), form),
  /** @param {string} algorithm @param {import("./host.js").Bytes} key @param {import("./host.js").Bytes} data @param {Form} [form] */
  hmac(algorithm, key, data, form = "hex") {
    if (key === undefined || key === null) throw new TypeError(`the key is ${key}`);
    return written(host.hash(algorithm, data, key), form);
  },
};
