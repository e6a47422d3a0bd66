/** The native functions of `src/host.rs`. Every argument must be passed, if only as `undefined`. */

export type Bytes = Uint8Array | string;
export type Pairs = [string, string][];

export interface Fault {
  name: string;
  message: string;
  code: string | null;
}

export interface Head {
  status: number;
  statusText: string;
  url: string;
  redirected: boolean;
  headers: Pairs;
}

export const host: {
  /** The exports of a built-in module, which is compiled only now. */
  load(name: string): any;
  setting(name: "config" | "env" | "args" | "bridges"): any;
  write(stderr: boolean, text: string): void;
  /** Names the function that hears of each operation and timer that settles. */
  listen(listener: (id: number, fault: Fault | undefined, value: any, bytes: Uint8Array) => void): void;
  /** Begins an `Operation` of `src/operation.rs`, and gives its id. */
  start(operation: object, input: Bytes | undefined, timeout: number | undefined): number;
  timer(delay: number, background: boolean): number;
  cancel(id: number): void;
  cookies(): Record<string, string>;
  /** Empties the cookie jar. */
  forget(): void;
  read(path: string): Uint8Array;
  encode(text: Bytes): Uint8Array;
  decode(bytes: Uint8Array, fatal: boolean): string;
  base64(data: Bytes): string;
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
