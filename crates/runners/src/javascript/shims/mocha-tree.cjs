// The tests of a mocha project, loaded into one process as mocha loads them.
'use strict';

const { config } = require('./channel.cjs');
const { failure, loadFailure } = require('./failure.cjs');
const { loadTests } = require('./mocha-setup.cjs');
const { Names } = require('./session.cjs');

/**
 * @typedef {import('./failure.cjs').Outcome} Outcome
 * @typedef {import('./session.cjs').Name} Name
 * @typedef {import('./session.cjs').Session} Session
 */

const HOOKS = ['_beforeAll', '_beforeEach', '_afterAll', '_afterEach'];

class Tree {
  /** @type {Map<any, Name>} Of each test and suite, in the order declared. */
  names = new Map();
  /** @type {Map<string, Outcome>} The files that did not load. */
  faults = new Map();
  /** @type {string[]} The files that others may count on: they declare root hooks, globals, or no tests. */
  support = [];
  #repeats = new Names();

  /** @param {any} mocha @param {boolean} parallel Whether a file's root hooks are for its own tests only. */
  constructor(mocha, parallel) {
    this.parallel = parallel;
    this.mocha = mocha;
    this.root = mocha.suite;
  }

  /** @param {string[]} files @param {(file: string, load: () => Promise<void>) => Promise<void>} around */
  async load(files, around) {
    const { mocha, root } = this;
    const ready = mocha.options.delay && new Promise((resolve) => root.once('run', resolve));
    /** @type {Map<any, string>} */
    const homes = new Map();
    for (const file of files) {
      await around(file, () => this.#loadOne(file));
      for (const node of [...root.tests, ...root.suites]) if (!homes.has(node)) homes.set(node, file);
    }
    await ready;
    Object.assign(mocha.options, { delay: false });
    for (const node of [...root.tests, ...root.suites]) {
      const file = homes.get(node) ?? node.file?.slice(config.root.length + 1) ?? files[0];
      this.#name(node, { id: file, path: [file] });
    }
    if (!root.hasOnly()) return;
    if (mocha.options.forbidOnly) this.faults.set('', failure('`.only` is forbidden by --forbid-only'));
    else if (this.parallel && !(mocha.options.jobs < 2)) this.faults.set('', failure('`.only` is forbidden in parallel mode'));
    root.filterOnly();
  }

  /** @param {string} file */
  async #loadOne(file) {
    const { mocha, root } = this;
    const path = `${config.root}/${file}`;
    const shared = () => HOOKS.reduce((sum, kind) => sum + root[kind].length, Object.keys(globalThis).length + Object.keys(process.env).length);
    root.emit('pre-require', globalThis, path, mocha);
    const [tests, suites, before] = [root.tests.length, root.suites.length, shared()];
    const sizes = new Map([...HOOKS, 'tests', 'suites'].map((kind) => [kind, root[kind].length]));
    try {
      root.emit('require', await loadTests(path), path, mocha);
      root.emit('post-require', globalThis, path, mocha);
    } catch (error) {
      this.faults.set(file, loadFailure(error));
      [root.tests.length, root.suites.length] = [tests, suites];
      // An interface keeps the suites that are open, and a throw leaves them so.
      root.removeAllListeners('pre-require');
      mocha.ui(mocha.options.ui);
    }
    if (this.parallel && HOOKS.some((kind) => root[kind].length > Number(sizes.get(kind)))) this.#enclose(sizes);
    if (shared() !== before || root.tests.length + root.suites.length === tests + suites) this.support.push(file);
  }

  /** Moves what the root has gained into a root of its own. @param {Map<string, number>} sizes What it had before. */
  #enclose(sizes) {
    const inner = new this.root.constructor('', this.root.ctx, true);
    for (const [kind, size] of sizes) {
      inner[kind] = this.root[kind].splice(size);
      for (const node of inner[kind]) node.parent = inner;
    }
    this.root.addSuite(inner);
    inner.root = true;
  }

  /** @param {any} node @param {Name} parent */
  #name(node, parent) {
    if (!node.suites) return void this.names.set(node, this.#repeats.test(parent, node.title));
    const name = node.root ? parent : this.#repeats.suite(parent, node.title);
    this.names.set(node, name);
    for (const child of [...node.tests, ...node.suites]) this.#name(child, name);
  }

  /** A test or suite that a hook or a test has declared gets its name here. @param {any} node @returns {Name | undefined} */
  nameOf(node) {
    const first = node.retriedTest?.() ?? node;
    if (!this.names.has(first) && first.parent && first.type !== 'hook') {
      const file = first.file?.slice(config.root.length + 1);
      const parent = this.nameOf(first.parent) ?? (file && { id: file, path: [file] });
      if (parent && !this.names.has(first)) this.#name(first, parent);
    }
    return this.names.get(first);
  }

  /** The tests that mocha would run, in its order. @returns {Name[]} */
  tests() {
    const { grep, invert } = this.mocha.options;
    /** @type {Name[]} */
    const found = [];
    this.root.eachTest((/** @type {any} */ test) => {
      if (!grep || test.fullTitle().search(grep) >= 0 !== Boolean(invert)) found.push(/** @type {Name} */ (this.nameOf(test)));
    });
    return found;
  }

  /** Narrows the tree to what a session wants. Gives the function that widens it again. @param {Session} session */
  narrow(session) {
    /** @type {(() => void)[]} */
    const undo = [];
    /** @param {any} node */
    const rank = (node) => session.rank(this.nameOf(node)?.id ?? '');
    /** @param {any[]} nodes */
    const arranged = (nodes) => (session.order.ordered ? nodes.sort((a, b) => Number(rank(a)) - Number(rank(b))) : nodes);
    /** @param {any} suite */
    const visit = (suite) => {
      const { tests, suites } = suite;
      undo.push(() => Object.assign(suite, { tests, suites }));
      suite.tests = arranged(tests.filter((/** @type {any} */ test) => session.wants(this.nameOf(test)?.id ?? '', this.#repeats)));
      suite.suites = arranged(suites.filter((/** @type {any} */ inner) => rank(inner) !== undefined));
      [suite._onlyTests, suite._onlySuites] = [[], []];
      suite.suites.forEach(visit);
    };
    visit(this.root);
    return () => undo.forEach((step) => step());
  }
}

exports.Tree = Tree;
