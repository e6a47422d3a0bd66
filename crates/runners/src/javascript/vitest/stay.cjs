// Under mutation, keeps one of vitest's test processes for further batches. Between files it puts back what it
// can, and says when that is not all. encore.cjs decides what such a process is trusted with.
'use strict';

const { once } = require('node:events');
const { connect } = require('node:net');
const { isBuiltin } = require('node:module');
const { createInterface } = require('node:readline');
const { setImmediate } = require('node:timers/promises');

/**
 * @typedef {object} Rest What a process says when it has run a file.
 * @property {boolean} clean Whether it is fit for another.
 * @property {boolean} shares Whether it has loaded packages, which keep what the project's code did to them.
 * @property {object} entry vitest's own record of the file.
 * @property {string} home The kind of process.
 */

const MOST_MEMORY = 500 * 2 ** 20;
const BUILT_INS = `Array BigInt Boolean Date Error Function Intl JSON Map Math Number Object Promise Reflect RegExp Set
  String Symbol console`.split(/\s+/);

const { defineProperty, deleteProperty, getOwnPropertyDescriptor, ownKeys } = Reflect;

/** Gives a function that puts an object's properties back, and says whether it could. @param {object} object */
function keep(object) {
  const isKept = (/** @type {PropertyKey} */ key) => !String(key).includes('vitest');
  const before = new Map(ownKeys(object).filter(isKept).map((key) => [key, getOwnPropertyDescriptor(object, key)]));
  return () => {
    const added = ownKeys(object).filter((key) => !before.has(key) && isKept(key));
    const restores = (/** @type {any[]} */ [key, old]) => {
      const now = getOwnPropertyDescriptor(object, key);
      return (now && Object.is(now.value, old.value) && now.get === old.get) || defineProperty(object, key, old);
    };
    return added.every((key) => deleteProperty(object, key)) && [...before].every(restores);
  };
}

/** Gives a function that removes the listeners which `process` has gained. */
function keepListeners() {
  const host = /** @type {import('node:events').EventEmitter} */ (process);
  const all = () => host.eventNames().flatMap((name) => host.listeners(name).map((listener) => ({ name, listener })));
  const before = new Set(all().map(({ listener }) => listener));
  return () => all().every(({ name, listener }) => before.has(listener) || host.off(name, /** @type {any} */ (listener)));
}

/** Gives a function that clears the timers set from now on. vitest has taken the functions for its own. */
function keepTimers() {
  const host = /** @type {any} */ (globalThis);
  const { clearTimeout } = host;
  /** @type {unknown[]} */
  const timers = [];
  const apply = (/** @type {Function} */ set, /** @type {unknown} */ self, /** @type {unknown[]} */ args) =>
    timers[timers.push(Reflect.apply(set, self, args)) - 1];
  for (const name of ['setTimeout', 'setInterval']) host[name] = new Proxy(host[name], { apply });
  return () => timers.splice(0).every((timer) => clearTimeout(timer) ?? true);
}

/** Gives a function that says whether no more is under way than now, but for the timer that paces vitest's news. */
function keepQuiet() {
  const busy = () => process.getActiveResourcesInfo().filter((kind) => !/^(Pipe|TTY|MessagePort|SimpleWrite|Write)/.test(kind));
  const [before, folder] = [busy().length, process.cwd()];
  return () => {
    const kinds = busy();
    const isQuiet = kinds.length - Number(kinds.includes('Timeout')) <= before;
    return isQuiet && process.cwd() === folder && process.memoryUsage.rss() < MOST_MEMORY;
  };
}

/** @param {string} path */
const isPackage = (path) => path.includes('/node_modules/');

class Stay {
  /** @type {any} */
  #runner;
  /** @type {any} vitest's record of this process. */
  #state;
  #restorers;
  #required = new Set(Object.keys(require.cache));
  #shares = false;

  /** Takes note of the process before its first file. @param {any} runner */
  constructor(runner) {
    [this.#runner, this.#state] = [runner, runner.workerState];
    const host = /** @type {any} */ (globalThis);
    // Some globals are made only when they are looked at, and bring others along.
    for (const key of ownKeys(host)) getOwnPropertyDescriptor(host, key);
    const objects = BUILT_INS.flatMap((name) => [host[name], host[name].prototype]).filter(Boolean);
    this.#restorers = [keepTimers(), ...[host, process.env, ...objects].map(keep), keepListeners(), keepQuiet()];
  }

  /** A page's state lies in its environment, and a VM context is not reset. @param {any} runner */
  static suits({ workerState: { config, ctx, environment } }) {
    const resets = ['forks', 'threads'].includes(ctx.pool) && config.experimental?.viteModuleRunner !== false;
    return resets && environment.name === 'node' && ctx.files.length === 1;
  }

  /** Has the project's modules evaluated anew. Says whether all will be: those that Node itself imported will not. @param {any} vi */
  #forget(vi) {
    const modules = this.#state.evaluatedModules ?? this.#state.moduleCache;
    const required = Object.keys(require.cache).filter((path) => !this.#required.has(path));
    const imported = [];
    for (const [id, module] of modules.idToModuleMap ?? modules) {
      const isExternal = module.meta ? 'externalize' in module.meta : module.exports && module.code === undefined;
      if (id.startsWith('mock:')) modules.invalidateModule(module);
      else if (isExternal && !isBuiltin(id)) imported.push(id);
    }
    (this.#runner.moduleRunner ?? this.#runner.__vitest_executor).mocker.reset();
    vi.resetModules();
    for (const path of required) if (!isPackage(path)) delete require.cache[path];
    const isLibrary = (/** @type {string} */ path) => isPackage(path) && !/\/node_modules\/(@vitest|vitest|vite-node|muster)\/(?!.*node_modules)/.test(path);
    this.#shares ||= [...required, ...imported].some(isLibrary);
    return imported.every(isPackage);
  }

  /**
   * Runs file after file, until it is let go.
   * @param {string} address @param {any} vi
   * @param {(entries: object[], plan?: import('./worker.cjs').Plan) => Promise<void>} run Resolves once vitest has heard all.
   */
  async serve(address, vi, run) {
    const { ctx, config } = this.#state;
    let [entry] = ctx.files;
    /** @type {{ socket: import('node:net').Socket, lines: import('node:readline').Interface } | undefined} */
    let line;
    for (await run([]); ; ) {
      vi.resetConfig();
      vi.useRealTimers().restoreAllMocks().unstubAllGlobals().unstubAllEnvs();
      // A promise that was rejected in vain shows only after a turn.
      await setImmediate();
      await this.#runner.onTaskUpdate([], []);
      const clean = this.#forget(vi) && this.#restorers.every((restore) => restore());
      if (!line) {
        const socket = connect(address);
        line = { socket, lines: createInterface({ input: socket }) };
      }
      /** @type {Rest} */
      const rest = { clean, shares: this.#shares, entry, home: `${config.name} ${ctx.pool}` };
      line.socket.write(`${JSON.stringify(rest)}\n`);
      const order = JSON.parse((await once(line.lines, 'line'))[0]);
      if (!order) return void line.socket.destroy();
      entry = order.entry;
      this.#state.filepath = entry.filepath;
      await run([entry], order.plan);
    }
  }
}

exports.Stay = Stay;
