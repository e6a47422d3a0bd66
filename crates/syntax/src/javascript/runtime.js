// oxlint-disable-next-line no-unused-vars
var babelHelpers = {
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
  decorateParam: (index, decorator) => (target, key) => void decorator(target, key, index),
  decorateMetadata: (key, value) => Reflect.metadata?.(key, value),
  usingCtx() {
    const none = {};
    const held = [];
    const hold = (awaited) => (value) => {
      const method = (awaited && value?.[Symbol.asyncDispose]) || value?.[Symbol.dispose];
      if (value != null && typeof method !== "function") throw new TypeError("Object is not disposable.");
      held.push({ awaited, release: () => method?.call(value) });
      return value;
    };
    const fail = (error) => {
      const both = { name: "SuppressedError", error, suppressed: scope.e };
      scope.e = scope.e === none ? error : Object.assign(new Error("An error was suppressed."), both);
    };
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
    const scope = { e: none, u: hold(false), a: hold(true), d: release };
    return scope;
  },
};
