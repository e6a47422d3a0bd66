// The only module that every script pays for. Each other one is loaded when its name is first read.
import { host } from "./host.js";

const HOMES = {
  abort: ["AbortController", "AbortSignal"],
  assert: ["assert"],
  blob: ["Blob", "File", "FormData"],
  clone: ["structuredClone"],
  console: ["console"],
  crypto: ["crypto"],
  encoding: ["TextEncoder", "TextDecoder"],
  fetch: ["fetch", "Request", "Response"],
  headers: ["Headers"],
  http: ["http"],
  sql: ["sql"],
  system: ["exec", "readFile", "skip"],
  timers: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "sleep", "eventually"],
  url: ["URL", "URLSearchParams"],
};

/** @param {string} name @param {() => unknown} make */
function provide(name, make) {
  /** @param {unknown} value */
  const set = (value) => {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
    return value;
  };
  Object.defineProperty(globalThis, name, { get: () => set(make()), set, configurable: true });
}

for (const [home, names] of Object.entries(HOMES)) {
  for (const name of names) provide(name, () => host.load(home)[name]);
}
provide("config", () => host.setting("config"));
provide("env", () => host.setting("env"));
provide("args", () => host.setting("args"));
for (const name of host.setting("bridges")) provide(name, () => host.load("bridge").connect(name));

// QuickJS keeps its generator's state on the heap, where each script would find it the same.
Math.random = host.chance;

// The frames of built-ins count towards the limit, though they are not shown.
Object.assign(Error, { stackTraceLimit: 30 });
