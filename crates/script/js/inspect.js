// Values as text. A string is never cut and is escaped as in JSON, so that a secret in it can be masked.

const WIDTH = 80;

/** An object may define this method to give the value that is shown in its place. */
const SHOWN = Symbol.for("muster.shown");

/**
 * @param {unknown} value
 * @param {{depth?: number, forDiff?: boolean}} [options] For a diff, nothing is left out, keys are sorted
 *   and each entry has a line of its own.
 */
export function inspect(value, { forDiff = false, depth = forDiff ? 100 : 6 } = {}) {
  /** @type {unknown[]} */
  const path = [];

  /** @param {any} item @returns {string} */
  function show(item) {
    if (typeof item === "string") return JSON.stringify(item);
    if (typeof item === "bigint") return `${item}n`;
    if (typeof item === "function") return `[Function ${item.name || "(anonymous)"}]`;
    if (typeof item !== "object" || item === null) return Object.is(item, -0) ? "-0" : String(item);
    if (path.includes(item)) return "[Circular]";
    if (path.length > depth) return Array.isArray(item) ? "[Array]" : "[Object]";
    path.push(item);
    const text = structure(item);
    path.pop();
    return text;
  }

  /** @param {any} item */
  function structure(item) {
    const name = Object.getPrototypeOf(item) === null ? "[null prototype]" : (item.constructor?.name ?? "");
    if (typeof item[SHOWN] === "function") return `${name} ${show(item[SHOWN]())}`;
    if (item instanceof Date) return Number.isNaN(item.getTime()) ? "Invalid Date" : item.toISOString();
    if (item instanceof RegExp) return String(item);
    if (item instanceof Promise) return "Promise {…}";
    if (item instanceof ArrayBuffer) return list("ArrayBuffer [", Array.from(new Uint8Array(item)), show, "]");
    if (item instanceof Number || item instanceof String || item instanceof Boolean) {
      return `[${name}: ${show(item.valueOf())}]`;
    }
    if (item instanceof Set) return list("Set {", [...item], show, "}");
    if (item instanceof Map) return list("Map {", [...item], ([key, held]) => `${show(key)} => ${show(held)}`, "}");
    if (Array.isArray(item) || (ArrayBuffer.isView(item) && "length" in item)) {
      return list(name === "Array" ? "[" : `${name} [`, Array.from(/** @type {any} */ (item)), show, "]");
    }
    const keys = Reflect.ownKeys(item).filter((key) => Object.prototype.propertyIsEnumerable.call(item, key));
    if (forDiff) keys.sort((a, b) => (String(a) < String(b) ? -1 : 1));
    const label = item instanceof Error ? `${item} ` : name === "Object" ? "" : `${name} `;
    if (item instanceof Error && keys.length === 0) return String(item);
    return list(`${label}{`, keys, (key) => `${showKey(key)}: ${show(item[key])}`, "}");
  }

  /** @template T @param {string} open @param {T[]} items @param {(item: T) => string} format @param {string} close */
  function list(open, items, format, close) {
    if (items.length === 0) return open + close;
    const parts = (forDiff ? items : items.slice(0, 100)).map((item) => format(item));
    if (parts.length < items.length) parts.push(`… ${items.length - parts.length} more`);
    const line = `${open} ${parts.join(", ")} ${close}`;
    if (!forDiff && line.length + 2 * path.length <= WIDTH && !line.includes("\n")) return line;
    return `${open}\n${parts.map((part) => `  ${part.replaceAll("\n", "\n  ")},\n`).join("")}${close}`;
  }

  return show(value);
}

/** @param {string | symbol} key */
function showKey(key) {
  if (typeof key === "symbol") return `[${String(key)}]`;
  return /^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key);
}
