import { host } from "./host.js";
import { inspect } from "./inspect.js";

/** @type {Record<string, string>} */
const KINDS = { AssertionError: "assertion", TimeoutError: "timeout" };

/**
 * What a script's end is called, given what it threw. A skip has no kind.
 * @param {unknown} thrown
 */
export function describe(thrown) {
  if (!(thrown instanceof Error)) return { kind: "error", text: `Uncaught ${inspect(thrown)}` };
  if (thrown instanceof host.load("system").Skip) return { text: thrown.message };
  let text = String(thrown);
  /** @type {any} */
  let error = thrown;
  for (let depth = 0; depth < 5 && error?.cause !== undefined; depth++) {
    error = error.cause;
    text += `\nCaused by: ${inspect(error)}`;
  }
  if (thrown instanceof AggregateError) text += `\n${inspect(thrown.errors)}`;
  if (thrown instanceof ReferenceError && /^(require|module|process|Buffer) is not/.test(thrown.message)) {
    text += "\nScripts do not run on Node: use `import`, `env`, `args` and `Uint8Array`.";
  }
  return { kind: KINDS[thrown.name] ?? "error", text };
}
