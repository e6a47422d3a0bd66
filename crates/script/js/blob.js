import { crypto } from "./crypto.js";
import { ENTRY, Entries } from "./entries.js";
import { host } from "./host.js";
import { PAYLOAD, bytesOf, textOf } from "./request.js";

export class Blob {
  #bytes;

  /** @param {Iterable<unknown>} [parts] @param {{type?: string}} [options] */
  constructor(parts = [], { type = "" } = {}) {
    /** @type {Uint8Array[]} */
    const chunks = Array.from(parts, (part) =>
      part instanceof Blob ? part.#bytes : (bytesOf(part) ?? host.encode(String(part))),
    );
    this.size = chunks.reduce((size, chunk) => size + chunk.length, 0);
    this.type = type.toLowerCase();
    this.#bytes = new Uint8Array(this.size);
    let at = 0;
    for (const chunk of chunks) {
      this.#bytes.set(chunk, at);
      at += chunk.length;
    }
  }

  /** @param {number} [start] @param {number} [end] @param {string} [type] */
  slice(start, end, type) {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async bytes() {
    return this.#bytes.slice();
  }

  async arrayBuffer() {
    return this.#bytes.slice().buffer;
  }

  async text() {
    return textOf(this.#bytes);
  }

  [PAYLOAD]() {
    return { content: this.#bytes, type: this.type };
  }

  [Symbol.for("muster.shown")]() {
    return { ...this, bytes: this.#bytes };
  }
}

export class File extends Blob {
  /** @param {Iterable<unknown>} parts @param {unknown} name @param {{type?: string}} [options] */
  constructor(parts, name, options) {
    super(parts, options);
    this.name = String(name);
  }
}

/** Keeps a name or type from ending its header. @param {string} text */
const escaped = (text) => text.replace(/["\r\n]/g, encodeURIComponent);

export class FormData extends Entries {
  /** @param {any[]} args @returns {[string, any]} */
  [ENTRY](...args) {
    const [name, value, filename] = args;
    if (!(value instanceof Blob || bytesOf(value))) return [String(name), String(value)];
    return [String(name), new File([value], filename ?? value.name ?? "blob", { type: value.type })];
  }

  [PAYLOAD]() {
    const boundary = `muster-${crypto.randomUUID()}`;
    const parts = [...this].flatMap(([name, value]) => {
      let head = `--${boundary}\r\nContent-Disposition: form-data; name="${escaped(name)}"`;
      if (value instanceof File) {
        head += `; filename="${escaped(value.name)}"\r\nContent-Type: ${escaped(value.type || "application/octet-stream")}`;
      }
      return [`${head}\r\n\r\n`, value, "\r\n"];
    });
    return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` })[PAYLOAD]();
  }
}
