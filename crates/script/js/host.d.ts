/** The native functions of `src/host.rs`. Every argument must be passed, if only as `undefined`. */

export type Bytes = Uint8Array | string;
export type Pairs = [string, string][];

export interface Fault {
  name: string;
  message: string;
  code: string | null;
}

/** `headers` has each name and each value on a line of its own. */
export type Head = [
  status: number,
  statusText: string,
  url: string,
  redirected: boolean,
  type: string | null,
  headers: string,
];

export const host: {
  /** The exports of a built-in module, which is compiled only now. */
  load(name: string): any;
  setting(name: "config" | "env" | "args" | "bridges"): any;
  write(stderr: boolean, text: string): void;
  /** Begins an `Operation` of `src/operation.rs`, and gives the id with which `settle` is called at its end. */
  start(operation: object, input: Bytes | undefined, timeout: number | undefined): number;
  /** The same for a request, whose `choices` are those of `src/http/mod.rs`. Its value is a `Head`. */
  request(
    target: [method: string, url: string, base: string | undefined],
    headers: Pairs,
    choices: object | undefined,
    body: Bytes | undefined,
    timeout: number | undefined,
  ): number;
  timer(delay: number, background: boolean): number;
  cancel(id: number): void;
  cookies(): Record<string, string>;
  /** Empties the cookie jar. */
  forget(): void;
  read(path: string): Uint8Array;
  encode(text: Bytes): Uint8Array;
  decode(bytes: Uint8Array, fatal: boolean): string;
  base64(data: Bytes): string;
  /** From 0 to below 1. */
  chance(): number;
  random(count: number): Uint8Array;
  /** An HMAC when there is a key. */
  hash(algorithm: string, data: Bytes, key: Bytes | undefined): Uint8Array;
  diff(actual: string, expected: string): string;
  url(
    text: string,
    base: string | undefined,
    part: string | undefined,
    value: string | undefined,
  ): Record<string, string> | undefined;
  pairs(query: string): Pairs;
  query(pairs: Pairs): string;
};

declare global {
  /** QuickJS has this beyond the language's own objects. */
  const performance: { now(): number };
}
