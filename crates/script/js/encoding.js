import { host } from "./host.js";
import { bytesOf } from "./request.js";

export class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return host.encode(String(text));
  }
}

export class TextDecoder {
  encoding = "utf-8";
  /** The start of a character that the last chunk of a stream cut in two. */
  #held = new Uint8Array();
  #midstream = false;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^utf-?8$/i.test(label.trim())) throw new RangeError(`only UTF-8 can be decoded, not ${label}`);
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  /** @param {unknown} [input] */
  decode(input = new Uint8Array(), { stream = false } = {}) {
    let bytes = bytesOf(input);
    if (!bytes) throw new TypeError("decode needs an ArrayBuffer or a view on one");
    if (this.#held.length > 0) bytes = Uint8Array.from([...this.#held, ...bytes]);
    const end = stream ? wholeLength(bytes) : bytes.length;
    this.#held = bytes.slice(end);
    const text = host.decode(bytes.subarray(0, end), this.fatal);
    const keepsMark = this.ignoreBOM || this.#midstream;
    this.#midstream = stream && (this.#midstream || end > 0);
    return keepsMark ? text : text.replace(/^\uFEFF/, "");
  }
}

/** How many of the bytes come before an unfinished last character. @param {Uint8Array} bytes */
function wholeLength(bytes) {
  const start = bytes.findLastIndex((byte) => byte >> 6 !== 0b10);
  const length = Math.clz32(~(bytes[start] << 24));
  return start >= 0 && start + length > bytes.length ? start : bytes.length;
}
