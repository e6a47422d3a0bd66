import { checkOptions, perform, queue, traced } from "./operations.js";

let connections = 0;

/** A `Cell` of `src/sql/mod.rs`. @param {any} value @returns {object} */
function cellOf(value) {
  if (value === undefined) throw new TypeError("a parameter is undefined; pass null for NULL");
  if (value instanceof Promise) throw new TypeError("a parameter is a promise; `await` it");
  if (typeof value === "number" && !Number.isFinite(value)) return { float: String(value) };
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return { integer: String(value) };
  if (value instanceof Date) return { plain: value.toISOString() };
  if (value instanceof Uint8Array) return { bytes: [...value] };
  if (Array.isArray(value)) return { list: value.map(cellOf) };
  return typeof value === "object" && value !== null ? { json: JSON.stringify(value) } : { plain: value };
}

/** @param {any} cell */
function valueOf(cell) {
  if ("plain" in cell) return cell.plain;
  if ("integer" in cell) return BigInt(cell.integer);
  if ("float" in cell) return Number(cell.float);
  return "json" in cell ? JSON.parse(cell.json) : Uint8Array.from(cell.bytes);
}

/** One connection, made at the first query. @param {() => unknown} address @param {{timeout?: number | string}} options */
function database(address, options) {
  const connection = connections++;
  const inTurn = queue();
  let opened = false;

  /** @param {string} text @param {object[]} [parameters] */
  async function run(text, parameters) {
    const url = address();
    if (typeof url !== "string") {
      throw new TypeError("there is no database URL: set `config.database-url`, or pass one to sql.connect");
    }
    const { value } = await inTurn(async () => {
      const answer = await perform({ query: { connection, url, opened, text, parameters } }, options);
      opened = true;
      return answer;
    });
    /** @type {{columns: string[], rows: object[][], count: number}} */
    const { columns, rows, count } = value;
    const objects = rows.map((row) => Object.fromEntries(row.map((cell, at) => [columns[at], valueOf(cell)])));
    return Object.defineProperty(objects, "count", { value: count });
  }

  /** @param {string | TemplateStringsArray} text @param {any[]} rest */
  const query = (text, ...rest) =>
    traced(async () => {
      if (typeof text !== "string") return run(text.reduce((all, part, at) => `${all}$${at}${part}`), rest.map(cellOf));
      if (rest.length > 1 || !Array.isArray(rest[0] ?? [])) throw new TypeError("sql takes its parameters as a list");
      return run(text, (rest[0] ?? []).map(cellOf));
    });
  return Object.assign(query, { query, script: (/** @type {string} */ text) => traced(async () => void (await run(text))) });
}

export const sql = Object.assign(
  database(() => Reflect.get(globalThis, "config")["database-url"], {}),
  {
    /** @param {string} url @param {{timeout?: number | string}} [options] */
    connect(url, options = {}) {
      checkOptions(options, ["timeout"]);
      return database(() => url, options);
    },
  },
);
