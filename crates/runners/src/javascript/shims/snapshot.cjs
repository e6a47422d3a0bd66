// A record of objects and all that they lead to, against which any change shows.
'use strict';

// Taken now: the comparison must work whatever a test has done to the originals.
const { apply, defineProperty, getOwnPropertyDescriptor, getPrototypeOf, isExtensible, ownKeys } = Reflect;
const { is, isFrozen } = Object;
const { indexOf } = Array.prototype;
const { isMap, isProxy, isSet } = require('node:util').types;

/**
 * @typedef {object} Record
 * @property {any} object
 * @property {string} name
 * @property {object | null} prototype
 * @property {boolean} extensible
 * @property {number} count How many properties it has.
 * @property {number | undefined} size That of a map or set.
 * @property {PropertyKey[]} keys The properties to compare.
 * @property {any[]} descriptors
 */

/** @type {Record[]} */
const records = [];
/** @type {{ name: string, read: () => unknown, value: unknown }[]} */
const probes = [];
/** @type {WeakMap<object, Record | undefined>} */
const seen = new WeakMap();
/** @type {WeakMap<object, PropertyKey[]>} */
const exempt = new WeakMap();

/** Watches state that no property shows. @param {string} name @param {() => unknown} read */
function probe(name, read) {
  probes[probes.length] = { name, read, value: read() };
}

/** Leaves properties out of what is watched. @param {object} object @param {PropertyKey[]} keys */
function ignore(object, keys) {
  exempt.set(object, keys);
}

/** @param {any} value */
function isObject(value) {
  return typeof value === 'function' || (typeof value === 'object' && value !== null);
}

/**
 * Watches an object, and all that its properties and prototype lead to.
 * @param {any} object
 * @param {string} name
 * @param {boolean} [lazy] Whether its accessors load what they give, so that only a test may call them.
 */
function watch(object, name, lazy = false) {
  if (!isObject(object) || seen.has(object) || (isProxy(object) && typeof object !== 'function')) return;
  const all = ownKeys(object);
  const skipped = exempt.get(object);
  const callable = typeof object === 'function';
  /** @type {Record} */
  const record = {
    object,
    name,
    prototype: getPrototypeOf(object),
    extensible: isExtensible(object),
    count: all.length,
    size: isMap(object) || isSet(object) ? object.size : undefined,
    keys: [],
    descriptors: [],
  };
  seen.set(object, record);
  if (record.extensible || record.size !== undefined || !isFrozen(object)) records[records.length] = record;
  for (let at = 0; at < all.length; at++) {
    const key = all[at];
    if ((callable && (key === 'length' || key === 'name')) || skipped?.includes(key)) continue;
    const descriptor = /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(object, key));
    const place = record.keys.length;
    record.keys[place] = key;
    record.descriptors[place] = descriptor;
    const { value } = descriptor;
    if (descriptor.get && lazy && descriptor.configurable) intercept(record, place);
    // Behind symbols Node keeps its working state.
    else if (isObject(value) && (typeof key === 'string' || isMap(value))) watch(value, `${name}.${String(key)}`);
  }
  watch(record.prototype, `the prototype of ${name}`);
}

/** Learns of an accessor's value as soon as a test does. @param {Record} record @param {number} place */
function intercept(record, place) {
  const { object, keys, descriptors } = record;
  const key = keys[place];
  const { get, set } = descriptors[place];
  const name = `${record.name}.${String(key)}`;
  const current = () => /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(object, key));
  let [probed, loading] = [false, false];
  const accessors = {
    get() {
      loading = true;
      try {
        const value = amend(object, key, () => apply(get, this, []));
        watch(value, name, true);
        return value;
      } finally {
        loading = false;
      }
    },
    /** @param {unknown} value */
    set(value) {
      // A getter may keep what it has loaded by way of its own setter.
      if (loading) return apply(set, this, [value]);
      if (!probed) probe(name, () => object[key]);
      probed = true;
      const [untouched, before] = [same(current(), descriptors[place]), object[key]];
      apply(set, this, [value]);
      // Some setters leave a plain property, which is as good once it has the old value again.
      if (untouched && 'value' in current()) descriptors[place] = { ...current(), value: before };
    },
  };
  defineProperty(object, key, { get: accessors.get, set: set && accessors.set });
  descriptors[place] = current();
}

/** @param {PropertyDescriptor | undefined} now @param {PropertyDescriptor} then */
function same(now, then) {
  return (
    now !== undefined &&
    is(now.value, then.value) &&
    now.get === then.get &&
    now.set === then.set &&
    now.writable === then.writable &&
    now.enumerable === then.enumerable &&
    now.configurable === then.configurable
  );
}

/**
 * Makes a change to a property that is no test's doing.
 * @template T
 * @param {object} object @param {PropertyKey} key @param {() => T} change
 */
function amend(object, key, change) {
  const record = seen.get(object);
  const place = record ? apply(indexOf, record.keys, [key]) : -1;
  const untouched = record && place >= 0 && same(getOwnPropertyDescriptor(object, key), record.descriptors[place]);
  const result = change();
  if (untouched) record.descriptors[place] = getOwnPropertyDescriptor(object, key);
  return result;
}

/** Names the first thing that is not as it was. */
function changed() {
  for (let at = 0; at < records.length; at++) {
    const { object, name, prototype, extensible, count, size, keys, descriptors } = records[at];
    const reshaped = ownKeys(object).length !== count || (size !== undefined && object.size !== size);
    if (reshaped || getPrototypeOf(object) !== prototype || isExtensible(object) !== extensible) return name;
    for (let place = 0; place < keys.length; place++) {
      if (!same(getOwnPropertyDescriptor(object, keys[place]), descriptors[place])) return `${name}.${String(keys[place])}`;
    }
  }
  return probes.find(({ read, value }) => !is(read(), value))?.name;
}

/** Counts an object as watched without recording it. @param {object} object */
function pass(object) {
  seen.set(object, undefined);
}

module.exports = { amend, changed, ignore, pass, probe, watch };
