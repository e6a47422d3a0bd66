// What `Headers`, `URLSearchParams` and `FormData` share: a list of names and values, with repeats.

/** Subclasses read and replace the list through this key, and hear of changes through `CHANGED`. */
export const LIST = Symbol();
export const CHANGED = Symbol();
/** Subclasses turn the arguments of `append` into an entry with this method. */
export const ENTRY = Symbol();

export class Entries {
  /** @type {[string, any][]} */
  #list = [];

  get [LIST]() {
    return this.#list;
  }

  set [LIST](list) {
    this.#list = list;
  }

  [CHANGED]() {}

  /** @param {unknown[]} args @returns {[string, any]} */
  [ENTRY](...args) {
    return [String(args[0]), String(args[1])];
  }

  /** @param {unknown[]} args */
  append(...args) {
    this.#list.push(this[ENTRY](...args));
    this[CHANGED]();
  }

  /** @param {unknown[]} args */
  set(...args) {
    const entry = this[ENTRY](...args);
    const first = this.#list.findIndex(([name]) => name === entry[0]);
    this.#list = this.#list.filter(([name]) => name !== entry[0]);
    this.#list.splice(first < 0 ? this.#list.length : first, 0, entry);
    this[CHANGED]();
  }

  /** @param {string} name @param {unknown} [value] */
  delete(name, value) {
    const [key, text] = this[ENTRY](name, value);
    this.#list = this.#list.filter((entry) => entry[0] !== key || (value !== undefined && entry[1] !== text));
    this[CHANGED]();
  }

  /** @param {string} name */
  getAll(name) {
    const [key] = this[ENTRY](name, "");
    return this.#list.filter((entry) => entry[0] === key).map((entry) => entry[1]);
  }

  /** @param {string} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {string} name @param {unknown} [value] */
  has(name, value) {
    return this.getAll(name).some((held) => value === undefined || held === String(value));
  }

  /** @returns {IterableIterator<[string, any]>} */
  entries() {
    return this.#list.map(([name, value]) => /** @type {[string, any]} */ ([name, value])).values();
  }

  keys() {
    return Array.from(this, ([name]) => name).values();
  }

  values() {
    return Array.from(this, ([, value]) => value).values();
  }

  /** @param {(value: any, name: string, all: this) => void} visit @param {unknown} [self] */
  forEach(visit, self) {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  [Symbol.for("muster.shown")]() {
    return [...this];
  }
}
