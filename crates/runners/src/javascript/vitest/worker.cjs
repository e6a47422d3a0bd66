// Drives one instance of the project's vitest through its Node API, for as many batches as come.
'use strict';

const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { failure } = require('../hosted/failure.cjs');
const { nameAll } = require('../hosted/selection.cjs');
const { serve } = require('../hosted/serve.cjs');
const { Reporter, childrenOf } = require('./reporter.cjs');

/**
 * @typedef {import('../hosted/report.cjs')} Report
 * @typedef {import('./reporter.cjs').Part} Part
 * @typedef {object} Plan What the test processes are told.
 * @property {Record<string, { top: string[], wish?: import('../hosted/selection.cjs').Wish }>} parts
 * @property {boolean} failFast
 * @property {string} [stay] Where a process that stays for further batches gets them.
 */

const HOOKS = Object.getOwnPropertyNames(Reporter.prototype).filter((name) => name.startsWith('on'));
const CRASH_POLL = 100;
const MUTATING = Boolean(process.env.MUSTER_SWITCH);

class Vitest {
  /** @type {any} */
  #vitest;
  /** @type {Part[]} */
  #parts = [];
  /** @type {any} */
  #reporter;
  /** @type {unknown[]} */
  #configured = [];
  #measures = false;
  #measuring = false;
  #ready = false;
  #encore;

  /** @param {import('../hosted/serve.cjs').Setting} setting */
  constructor(setting) {
    this.setting = setting;
    this.#encore = MUTATING ? new (require('./encore.cjs').Encore)(setting.scratch) : undefined;
  }

  /** @param {boolean} coverage False turns off what the project's settings may ask for. */
  async #open(coverage) {
    const { root, home, args, slots, update } = this.setting;
    const module = (/** @type {string} */ name) => pathToFileURL(path.join(home, 'dist', name)).href;
    const [major, minor] = require(path.join(home, 'package.json')).version.split('.').map(Number);
    process.env.MUSTER_VITEST_RUNNER = module(major > 4 || (major === 4 && minor > 0) ? 'index.js' : 'runners.js');

    const { createVitest, parseCLI } = await import(module('node.js'));
    const { filter, options: { exclude, reporter: named, ...options } } = parseCLI(['vitest', ...args]);
    const relay = Object.fromEntries(HOOKS.map((hook) => [hook, (/** @type {any[]} */ ...news) => this.#reporter?.[hook](...news)]));
    Object.assign(options, { run: true, watch: false, bail: 0, ui: false });
    if (exclude) options.cliExclude = [exclude].flat();
    if (update) options.update = true;
    if (filter.some((/** @type {string} */ path) => /:\d+$/.test(path))) options.includeTaskLocation ??= true;
    // Each mutant must meet the project's modules as new.
    if (MUTATING) Object.assign(options, { isolate: true, typecheck: { enabled: false } });
    if (options.typecheck?.only) options.typecheck.enabled ??= true;
    if (!coverage) options.coverage = { enabled: false };
    const configure = (/** @type {any} */ config) => {
      const test = (config.test ??= {});
      // vitest leaves a core to its reporters. A lower limit of the project's holds; a higher one yields to -j.
      if (typeof test.maxWorkers !== 'string') test.maxWorkers = Math.min(test.maxWorkers ?? slots, slots);
      if (major < 4) test.minWorkers ??= 1;
      this.#configured = [named ?? test.reporters ?? []].flat();
      test.reporters = [relay];
    };
    const plugins = [{ name: 'muster', enforce: 'post', config: configure }];
    const vitest = (this.#vitest = await createVitest('test', options, { plugins }, { cliFilters: filter }));
    // vitest 3 gives up the whole run when it writes to a test process that has died.
    for (const listener of process.listeners('unhandledRejection')) {
      process.off('unhandledRejection', listener).on('unhandledRejection', (/** @type {any} */ error, promise) => {
        if (error?.code !== 'ERR_IPC_CHANNEL_CLOSED') listener(error, promise);
      });
    }
    for (const { config } of vitest.projects) {
      if (config.browser?.enabled) continue;
      config.runner ??= path.join(__dirname, 'runner.mjs');
    }
    this.#measuring = Boolean(vitest.config.coverage.enabled);
    this.#measures ||= this.#measuring;

    let specs = await vitest.getRelevantTestSpecifications(filter);
    if (vitest.config.shard) {
      specs = await new vitest.config.sequence.sequencer(vitest).shard(specs);
      vitest.config.shard = undefined;
    }
    /** @type {Map<string, number>} */
    const uses = new Map();
    for (const { moduleId } of specs) uses.set(moduleId, (uses.get(moduleId) ?? 0) + 1);
    this.#parts = specs.map((/** @type {any} */ spec) => {
      const file = path.relative(root, spec.moduleId);
      // A file that runs in several of vitest's projects has each one's name in its ids.
      const labels = [spec.project.name, spec.pool === 'typescript' && 'types'].filter(Boolean);
      return { spec, file, top: uses.get(spec.moduleId) === 1 ? [file] : [file, ...labels] };
    });
    this.#parts.sort((a, b) => (a.top.join() < b.top.join() ? -1 : 1));
    this.#ready = false;
  }

  /** Whether coverage is measured is fixed when vitest starts. @param {Report} report @param {boolean} coverage */
  async #prepare(report, coverage) {
    if (this.#measures && this.#measuring !== coverage) {
      await this.close();
      await this.#open(coverage);
    }
    if (!this.#ready) {
      // What `init` does besides is a second search for test files.
      await this.#vitest.initCoverageProvider();
      await this.#vitest.coverageProvider?.clean(this.#vitest.config.coverage.clean);
      this.#ready = true;
    }
    const places = new Map([...report.wishes.keys()].map((file, place) => [file, place]));
    const parts = this.#parts.filter(({ file }) => places.has(file)).map((part) => ({ ...part }));
    return parts.sort((a, b) => Number(places.get(a.file)) - Number(places.get(b.file)));
  }

  async files() {
    if (!this.#vitest) await this.#open(true);
    return new Set(this.#parts.map(({ file }) => file));
  }

  isSerial() {
    return this.#vitest.config.fileParallelism === false;
  }

  reporters() {
    return this.#configured;
  }

  measuresCoverage() {
    return this.#measures;
  }

  /** @param {Report} report @param {(file: string, id: string, tags?: string[]) => void} listed */
  async list(report, listed) {
    const parts = await this.#prepare(report, false);
    this.#reporter = undefined;
    // vitest tells nothing while it collects, so files go a few at a time, and one that hangs is found out.
    while (parts.length) {
      const some = parts.splice(0, this.setting.slots);
      for (const { file } of some) report.enter(file);
      const { unhandledErrors } = await this.#vitest.collectTests(some.map(({ spec }) => spec));
      for (const { spec, file, top } of some) {
        const task = spec.testModule?.task;
        const errors = task ? task.result?.errors : unhandledErrors;
        if (errors?.length) report.fault(file, failure(this.setting.root, errors));
        else if (task) for (const [test, { id }] of nameAll(top, task, childrenOf)) if (!test.tasks) listed(file, id, test.tags);
        report.leave(file);
      }
    }
  }

  /** @param {Report} report @param {boolean} whole */
  async run(report, whole) {
    let parts = await this.#prepare(report, whole);
    const vitest = this.#vitest;
    const encore = parts.length === 1 ? this.#encore : undefined;
    const { file } = parts[0];
    if (await encore?.attempt(file, report, (draft, go) => this.#play(draft, [{ ...parts[0] }], go))) return true;
    if (report.ordered) {
      const Sequencer = vitest.config.sequence.sequencer;
      vitest.config.sequence.sequencer = class extends Sequencer {
        sort = (/** @type {any[]} */ specs) => specs;
      };
      vitest.sequencer = undefined;
    }
    await this.#dismiss();
    while (parts.length && !report.decided) {
      const specs = parts.map(({ spec }) => spec);
      parts = await this.#play(report, parts, (plan) => {
        vitest.provide('muster', { ...plan, stay: encore?.invites(file) ? encore.address : undefined });
        const run = vitest.runTestSpecifications(specs, whole);
        return encore ? encore.follow(run) : run.then(() => false);
      });
    }
    encore?.learn(file, report);
    return true;
  }

  /**
   * Has files run once, and gives those whose process died in a test.
   * @param {Report} report @param {Part[]} parts
   * @param {(plan: Plan) => Promise<boolean>} go Says whether vitest's run is still open when the files are over.
   */
  async #play(report, parts, go) {
    const [vitest, wishes] = [this.#vitest, report.narrowed()];
    const narrowed = parts.filter(({ file }) => wishes[file] || MUTATING);
    const entries = narrowed.map(({ spec, file, top }) => [`${spec.project.name}\0${spec.moduleId}`, { top, wish: wishes[file] }]);
    // vitest would count the failures of an earlier batch against this one.
    vitest.state.filesMap.clear();
    vitest.state.idMap.clear();
    vitest.state.clearErrors();
    const cancel = () => void (parts.length > 1 && !vitest.isCancelling && vitest.cancelCurrentRun('test-failure'));
    const reporter = (this.#reporter = new Reporter(this.setting.root, report, parts, cancel));
    reporter.forgives = vitest.config.dangerouslyIgnoreUnhandledErrors;
    reporter.shows = ({ taskId, type, content }) => {
      const { config, state } = vitest;
      const task = state.idMap.get(taskId);
      return config.silent || config.onConsoleLog?.(content, type, task && state.getReportedEntity(task)) !== false;
    };
    const poll = setInterval(() => reporter.findCrashes(), CRASH_POLL);
    const open = await go({ parts: Object.fromEntries(entries), failFast: report.failFast }).finally(() => clearInterval(poll));
    if (open) reporter.onTestRunEnd([], vitest.state.getUnhandledErrors());
    this.#reporter = undefined;
    return [...reporter.crashed].map((part) => ({ ...part, pid: undefined }));
  }

  /** The run that a process has stayed in ends with it, and would give the verdict of an earlier batch. */
  async #dismiss() {
    await this.#encore?.dismiss();
    process.exitCode = 0;
  }

  async close() {
    if (!this.#vitest) return;
    await this.#dismiss();
    /** @type {unknown[]} vitest only logs the error of a global teardown. */
    const errors = [];
    this.#vitest.logger.error = (/** @type {unknown} */ text, /** @type {unknown} */ error) => {
      if (text === 'error during close') errors.push(error);
    };
    await this.#vitest.close();
    if (errors.length) throw errors[0];
  }
}

process.env.TEST = process.env.VITEST = 'true';
void serve((setting) => new Vitest(setting), (home) => import(pathToFileURL(path.join(home, 'dist/node.js')).href));
