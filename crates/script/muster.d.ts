// The built-in functions of muster's scripts, beyond the web's own (`fetch`, `URL`, `console` and so on).
// Written by `muster exec --types`.

declare namespace muster {
  /** Milliseconds, or text such as "5s". */
  type Duration = number | `${number}${"ms" | "s" | "m" | "h"}`;
  type Message = string | Error;
  type Values = Record<string, unknown> | Iterable<[string, string]>;
  type Encoding = "hex" | "base64" | "base64url";

  /** The files are PEM, relative to the workspace root. */
  interface Tls {
    ca?: string;
    cert?: string;
    key?: string;
    verify?: boolean;
  }

  interface RequestOptions {
    body?: unknown;
    headers?: Values;
    query?: Values;
    bearer?: string;
    basic?: [user: string, password: string];
    /** In place of `config["base-url"]`. */
    baseUrl?: string;
    redirect?: "follow" | "manual" | "error";
    /** `false` neither sends nor keeps cookies. */
    cookies?: boolean;
    tls?: Tls;
    timeout?: Duration;
    signal?: AbortSignal;
  }

  /** A response that has been read in full. No status is an error. */
  interface Reply {
    status: number;
    statusText: string;
    ok: boolean;
    url: string;
    redirected: boolean;
    headers: Headers;
    /** Parsed where the response says that it is JSON, and otherwise its text. */
    body: any;
    text(): string;
    json(): any;
    bytes(): Uint8Array;
  }

  /** A string, bytes, a `Blob`, `URLSearchParams` or `FormData` is sent as such, any other body as JSON. */
  interface Http {
    get(url: string | URL, options?: RequestOptions): Promise<Reply>;
    head(url: string | URL, options?: RequestOptions): Promise<Reply>;
    options(url: string | URL, options?: RequestOptions): Promise<Reply>;
    delete(url: string | URL, options?: RequestOptions): Promise<Reply>;
    post(url: string | URL, body?: unknown, options?: RequestOptions): Promise<Reply>;
    put(url: string | URL, body?: unknown, options?: RequestOptions): Promise<Reply>;
    patch(url: string | URL, body?: unknown, options?: RequestOptions): Promise<Reply>;
    request(method: string, url: string | URL, options?: RequestOptions): Promise<Reply>;
    /** A client that adds these options to each request. */
    with(options: RequestOptions): Http;
    /** What the script's cookie jar holds. */
    cookies(): Record<string, string>;
    clearCookies(): void;
  }

  /** `count` is the number of rows that the statement changed, or else returned. */
  type Rows = Record<string, any>[] & { count: number };

  interface Query {
    /** Each `${value}` is a bound parameter. */
    (text: TemplateStringsArray, ...parameters: unknown[]): Promise<Rows>;
    /** `$1`, `$2` and so on name the parameters. */
    (text: string, parameters?: unknown[]): Promise<Rows>;
  }

  interface Database extends Query {
    query: Query;
    /** Runs several statements, without parameters. */
    script(text: string): Promise<void>;
  }

  interface ExecOptions {
    cwd?: string;
    env?: Record<string, string>;
    input?: string | Uint8Array;
    timeout?: Duration;
    signal?: AbortSignal;
    /** `false` gives the result of a program that fails, in place of throwing. */
    check?: boolean;
  }

  interface ExecResult {
    code: number;
    stdout: string;
    stderr: string;
  }

  type Comparison = (actual: unknown, expected: unknown, message?: Message) => void;
  type Action = Promise<unknown> | (() => Promise<unknown>);

  interface Assert {
    (value: unknown, message?: Message): asserts value;
    ok(value: unknown, message?: Message): asserts value;
    equal: Comparison;
    notEqual: Comparison;
    strictEqual: Comparison;
    notStrictEqual: Comparison;
    deepEqual: Comparison;
    notDeepEqual: Comparison;
    deepStrictEqual: Comparison;
    notDeepStrictEqual: Comparison;
    partialDeepStrictEqual: Comparison;
    /** Checks only the expected keys. A regular expression, class or function there tests the value. */
    matchObject: Comparison;
    match(text: string, pattern: RegExp, message?: Message): void;
    doesNotMatch(text: string, pattern: RegExp, message?: Message): void;
    throws(action: () => unknown, expected?: unknown, message?: Message): void;
    doesNotThrow(action: () => unknown, expected?: unknown, message?: Message): void;
    rejects(action: Action, expected?: unknown, message?: Message): Promise<void>;
    doesNotReject(action: Action, expected?: unknown, message?: Message): Promise<void>;
    ifError(value: unknown): void;
    fail(message?: Message): never;
    strict: Assert;
    AssertionError: new (details?: { message?: string }) => Error;
  }

  /** Declare each bridge with it: `declare const shop: muster.Bridge`. */
  type Bridge = Record<string, (...args: any[]) => Promise<any>>;
}

interface RequestInit {
  tls?: muster.Tls;
  timeout?: muster.Duration;
}

interface Crypto {
  hash(algorithm: string, data: string | Uint8Array, form?: muster.Encoding): string;
  hash(algorithm: string, data: string | Uint8Array, form: "bytes"): Uint8Array;
  hmac(algorithm: string, key: string | Uint8Array, data: string | Uint8Array, form?: muster.Encoding): string;
  hmac(algorithm: string, key: string | Uint8Array, data: string | Uint8Array, form: "bytes"): Uint8Array;
}

interface ImportMeta {
  url: string;
  dirname: string;
  filename: string;
}

declare const assert: muster.Assert;
declare const http: muster.Http;
/** The database at `config["database-url"]`. */
declare const sql: muster.Database & {
  /** Takes `postgres://…`, `sqlite:FILE` or `sqlite::memory:`. */
  connect(url: string, options?: { timeout?: muster.Duration }): muster.Database;
};
/** The `config` table under `[scripts]`. */
declare const config: Record<string, any>;
/** The environment, with the `env-file`. */
declare const env: Record<string, string>;
/** What follows `--` on the command line. */
declare const args: string[];

/** Runs a program, without a shell. It throws unless the program exits with 0. */
declare function exec(program: string, args: unknown[], options?: muster.ExecOptions): Promise<muster.ExecResult>;
declare function exec(command: string | unknown[], options?: muster.ExecOptions): Promise<muster.ExecResult>;
/** The path is relative to the workspace root. */
declare function readFile(path: string | URL, form?: "text"): string;
declare function readFile(path: string | URL, form: "json"): any;
declare function readFile(path: string | URL, form: "bytes"): Uint8Array;
/** Calls `check` until it neither throws nor gives `false`, `null`, `0` or `""`. */
declare function eventually<T>(
  check: () => T | Promise<T>,
  options?: { timeout?: muster.Duration; interval?: muster.Duration },
): Promise<T>;
declare function sleep(span: muster.Duration): Promise<void>;
/** Ends the script as skipped. */
declare function skip(reason?: string): never;
