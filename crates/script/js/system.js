// Programs, files, and leaving early.
import { host } from "./host.js";
import { checkOptions, perform, traced } from "./operations.js";

export class Skip extends Error {}

/** @param {string} [reason] @returns {never} */
export function skip(reason = "") {
  throw new Skip(reason);
}

/** @param {unknown} path @param {"text" | "bytes" | "json"} [form] */
export function readFile(path, form = "text") {
  const name = String(path);
  const bytes = host.read(name.startsWith("file://") ? decodeURIComponent(name.slice(7)) : name);
  if (form === "bytes") return bytes;
  const text = host.decode(bytes, false).replace(/^\uFEFF/, "");
  return form === "json" ? JSON.parse(text) : text;
}

/**
 * Takes `(program, args, options)`, `(program, options)` or `([program, ...args], options)`.
 * @param {string | unknown[]} command @param {any[]} rest
 */
export function exec(command, ...rest) {
  return traced(async () => {
    const [program, ...args] = [command, Array.isArray(rest[0]) ? rest.shift() : []].flat().map(String);
    const options = rest[0] ?? {};
    if (typeof options !== "object") throw new TypeError("exec takes its arguments as a list");
    checkOptions(options, ["cwd", "env", "input", "timeout", "signal", "check"]);
    const env = Object.fromEntries(Object.entries(options.env ?? {}).map(([name, value]) => [name, String(value)]));
    const { value } = await perform({ exec: { program, args, cwd: options.cwd, env } }, options);
    if (value.code === 0 || options.check === false) return value;
    const said = (value.stderr || value.stdout).trimEnd();
    const error = new Error(`\`${[program, ...args].join(" ")}\` exited with ${value.code}${said && `:\n${said}`}`);
    for (const name in value) Object.defineProperty(error, name, { value: value[name] });
    throw error;
  });
}
