// oxlint-disable-next-line no-unused-vars
var babelHelpers = {
  /** @param {Function[]} decorators @param {any} target @param {string} key @param {any} descriptor */
  decorate(decorators, target, key, descriptor) {
    const onClass = arguments.length < 3;
    if (descriptor === null) descriptor = Object.getOwnPropertyDescriptor(target, key);
    let result = onClass ? target : descriptor;
    for (const decorator of decorators.toReversed()) {
      if (decorator) result = (onClass ? decorator(result) : decorator(target, key, result)) || result;
    }
    if (!onClass && result) Object.defineProperty(target, key, result);
    return result;
  },
  /** @type {(index: number, decorator: Function) => (target: unknown, key: unknown) => void} */
  decorateParam: (index, decorator) => (target, key) => void decorator(target, key, index),
  /** @type {(key: string, value: unknown) => unknown} */
  decorateMetadata: (key, value) => /** @type {any} */ (Reflect).metadata?.(key, value),
  usingCtx() {
    const none = {};
    /** @type {any[]} */
    const held = [];
    /** @type {(awaited: boolean) => (value: any) => unknown} */
    const hold = (awaited) => (value) => {
      const method = (awaited && value?.[Symbol.asyncDispose]) || value?.[Symbol.dispose];
      if (value != null && typeof method !== 'function') throw new TypeError('Object is not disposable.');
      held.push({ awaited, release: () => method?.call(value) });
      return value;
    };
    const fail = (/** @type {unknown} */ error) => {
      const both = { name: 'SuppressedError', error, suppressed: scope.e };
      scope.e = scope.e === none ? error : Object.assign(new Error('An error was suppressed.'), both);
    };
    /** @returns {Promise<unknown> | void} */
    const release = () => {
      while (held.length > 0) {
        const resource = held.pop();
        try {
          const done = resource.release();
          if (resource.awaited) return Promise.resolve(done).catch(fail).then(release);
        } catch (error) {
          fail(error);
        }
      }
      if (scope.e !== none) throw scope.e;
    };
    /** @type {{ e: unknown, u: Function, a: Function, d: Function }} */
    const scope = { e: none, u: hold(false), a: hold(true), d: release };
    return scope;
  },
};
