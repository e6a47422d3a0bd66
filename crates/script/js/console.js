import { host } from "./host.js";

/** @type {typeof import("./inspect.js") | undefined} */
let inspector;
let indent = "";
const counts = new Map();
const clocks = new Map();

/** @param {unknown} value @returns {string} */
function show(value) {
  if (typeof value === "string") return value;
  if (typeof value === "number") return String(value);
  return /** @type {typeof import("./inspect.js")} */ (inspector ??= host.load("inspect")).inspect(value);
}

/** @param {unknown[]} values */
function format([first, ...rest]) {
  let head = show(first);
  if (typeof first === "string" && rest.length > 0 && first.includes("%")) {
    head = first.replace(/%[sdifjoOc%]/g, (code) => {
      if (code === "%%") return "%";
      if (rest.length === 0) return code;
      const value = rest.shift();
      if (code === "%c") return "";
      if (code === "%j") return JSON.stringify(value);
      if (code === "%i") return String(Math.trunc(Number(value)));
      return show(code === "%d" || code === "%f" ? Number(value) : value);
    });
  }
  return [head, ...rest.map(show)].join(" ");
}

/** @param {boolean} stderr @returns {(...values: unknown[]) => void} */
function printer(stderr) {
  return (...values) => {
    const text = values.length > 0 ? format(values) : "";
    host.write(stderr, `${indent}${indent ? text.replaceAll("\n", `\n${indent}`) : text}\n`);
  };
}

const [log, error] = [printer(false), printer(true)];

/** @param {string} [label] */
function timeLog(label = "default") {
  log(`${label}: ${(performance.now() - clocks.get(label)).toFixed(3)}ms`);
}

export const console = {
  log,
  info: log,
  debug: log,
  table: log,
  warn: error,
  error,
  trace: error,
  timeLog,
  timeEnd: timeLog,
  /** @param {unknown} value */
  dir: (value) => log(value),
  time: (label = "default") => void clocks.set(label, performance.now()),
  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  /** @param {unknown[]} label */
  group(...label) {
    if (label.length > 0) log(...label);
    indent += "  ";
  },
  groupEnd() {
    indent = indent.slice(2);
  },
  /**
   * Throws, unlike a browser's: a failed check must never leave a test green.
   * @param {unknown} truth @param {unknown[]} values
   */
  assert(truth, ...values) {
    if (!truth) host.load("assert").assert.fail(values.length > 0 ? format(values) : "console.assert failed");
  },
};
