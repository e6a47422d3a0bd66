// Drives the project's jest through its own entry point. A run of jest is started for a listing, waits in
// the sequencer once it has found its files, and goes on when the batch comes: nothing is done twice.
'use strict';

const fs = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');
const { stripVTControlCharacters } = require('node:util');
const { failure } = require('../hosted/failure.cjs');
const { choose, nameAll } = require('../hosted/selection.cjs');
const { serve } = require('../hosted/serve.cjs');
const { local } = require('./circus.cjs');
const Plugin = require('./plugin.cjs');

/**
 * @typedef {import('../hosted/report.cjs')} Report
 * @typedef {object} Waiting A run of jest that has found its files.
 * @property {any[]} tests
 * @property {string} mode
 * @property {(tests: any[] | Promise<never>) => void} resume
 * @property {Promise<any>} results
 */

class Jest {
  /** @type {Waiting | undefined} */
  #waiting;
  /** @type {Set<string> | undefined} */
  #files;
  /** @type {any} jest's configuration as the project has it. */
  #own;
  /** @type {any} */
  #Sequencer;
  /** @type {any} */
  #sequencer;
  /** @type {import('./circus.cjs').Plan} */
  #plan;
  /** @type {Map<string, number>} For each file, how many projects have yet to run it. */
  #remaining = new Map();
  /** @type {Set<string>} The files in which muster's hooks ran. */
  #hooked = new Set();
  /** @type {Set<string>} */
  #crashed = new Set();
  /** @type {Map<string, unknown>} Each project's first resolver, which has learnt where the modules are. */
  #resolvers = new Map();
  /** @type {Report} */
  #report = /** @type {any} */ (undefined);
  /** @type {(file: string, id: string) => void} */
  #listed = () => {};
  /** @type {(tests: any[], options: any) => Promise<any[]>} */
  sort = async (tests) => tests;

  /** @param {import('../hosted/serve.cjs').Setting} setting */
  constructor(setting) {
    this.setting = setting;
    this.cli = createRequire(path.join(setting.home, 'package.json')).resolve('jest-cli');
    this.require = createRequire(this.cli);
    this.#plan = { root: setting.root, listing: false, failFast: false, decided: false, labels: {}, wishes: {} };
    this.planFile = process.env.MUSTER_JEST_PLAN = path.join(setting.scratch, `jest-${process.pid}.json`);
    Plugin.host = this;
    local.hear = (news) => this.hear(news);
  }

  /** @param {any} test */
  #file(test) {
    return path.relative(this.setting.root, test.path);
  }

  /** @param {any} options */
  sequencer(options) {
    return (this.#sequencer ??= new this.#Sequencer(options));
  }

  /**
   * Starts jest, up to where it has found its files.
   * @param {'whole' | 'part' | 'list'} mode
   * @returns {Promise<Waiting>}
   */
  async #begin(mode) {
    const { args, slots, update } = this.setting;
    // Each version keeps it in another place.
    const homes = [this.cli, path.join(this.cli, '../run.js'), path.join(this.cli, '../cli/index.js')];
    const { buildArgv } = homes.filter(fs.existsSync).map((home) => require(home)).find((home) => home.buildArgv);
    const argv = { ...(await buildArgv(args)), watch: false, watchAll: false, bail: 0, passWithNoTests: true };
    const projects = argv.projects ?? [process.cwd()];
    this.#own ??= (await this.require('jest-config').readConfigs(argv, projects)).globalConfig;
    this.#Sequencer ??= await this.require('jest-util').requireOrImportModule(this.#own.testSequencer);
    this.#sequencer = undefined;

    const plugin = require.resolve('./plugin.cjs');
    // Under `verbose` a test's console prints at once; otherwise jest holds it until the file is done.
    Object.assign(argv, { reporters: [plugin], testSequencer: plugin, verbose: true, json: false, notify: false });
    if (!argv.runInBand && this.#own.maxWorkers > slots) argv.maxWorkers = slots;
    if (update) argv.updateSnapshot = true;
    if (mode !== 'whole') argv.coverage = argv.collectCoverage = false;
    if (mode === 'list') Object.assign(argv, { updateSnapshot: false, ci: true });
    return new Promise((resolve, reject) => {
      this.sort = (tests, options) => {
        this.sequencer(options);
        return new Promise((resume) => resolve({ tests, mode, resume, results }));
      };
      const results = this.require('@jest/core').runCLI(argv, projects);
      results.then(() => reject(new Error('with these arguments jest runs no tests')), reject);
    });
  }

  async files() {
    if (!this.#files) {
      this.#waiting = await this.#begin('whole');
      this.#files = new Set(this.#waiting.tests.map((test) => this.#file(test)).sort());
    }
    return this.#files;
  }

  isSerial() {
    return Boolean(this.#own.runInBand);
  }

  reporters() {
    return this.#own.reporters ?? [];
  }

  measuresCoverage() {
    return this.#own.collectCoverage;
  }

  /**
   * Has jest run files, and gives its results.
   * @param {'whole' | 'part' | 'list'} mode
   * @param {string[]} files
   */
  async #pass(mode, files) {
    const [waiting, report] = [this.#waiting, this.#report];
    this.#waiting = undefined;
    const fits = waiting?.mode === mode || (mode === 'part' && !this.measuresCoverage());
    // A run that does not fit is left waiting; it holds nothing open.
    const { tests, resume, results } = waiting && fits ? waiting : await this.#begin(mode);
    const places = new Map(files.map((file, place) => [file, place]));
    const chosen = tests.filter((test) => places.has(this.#file(test)));
    this.#remaining.clear();
    for (const test of chosen) this.#remaining.set(this.#file(test), (this.#remaining.get(this.#file(test)) ?? 0) + 1);
    for (const test of chosen) {
      const { config, resolver } = test.context;
      this.#resolvers.set(config.id, (test.context.resolver = this.#resolvers.get(config.id) ?? resolver));
      // A file that runs in several of jest's projects has each one's name in its ids.
      if (this.#remaining.get(this.#file(test)) !== 1) {
        this.#plan.labels[`${config.id}\0${this.#file(test)}`] = config.displayName?.name ?? config.id;
      }
      if (config.musterTestRunner || !config.testRunner.includes('jest-circus')) continue;
      const testRunner = require.resolve('./circus.cjs');
      test.context.config = Object.freeze({ ...config, testRunner, musterTestRunner: config.testRunner });
    }
    this.#tell({ listing: mode === 'list', failFast: report.failFast, decided: false, wishes: report.narrowed() });
    const place = (/** @type {any} */ test) => Number(places.get(this.#file(test)));
    resume(report.ordered ? chosen.sort((a, b) => place(a) - place(b)) : await this.#sequencer.sort(chosen));
    return (await results).results;
  }

  /** A test process may be reading the plan, so it is replaced in one step. @param {object} change */
  #tell(change) {
    fs.writeFileSync(`${this.planFile}.new`, JSON.stringify(Object.assign(this.#plan, change)));
    fs.renameSync(`${this.planFile}.new`, this.planFile);
  }

  /** @param {Report} report @param {(file: string, id: string) => void} listed */
  async list(report, listed) {
    [this.#report, this.#listed] = [report, listed];
    await this.#pass('list', [...report.wishes.keys()]);
  }

  /** @param {Report} report @param {boolean} whole */
  async run(report, whole) {
    this.#report = report;
    const { success, snapshot } = await this.#pass(whole ? 'whole' : 'part', [...report.wishes.keys()]);
    while (this.#crashed.size && !report.decided) {
      const files = [...this.#crashed];
      this.#crashed.clear();
      await this.#pass('part', files);
    }
    this.#crashed.clear();
    if (!success && !report.failed && snapshot.failure) {
      const keys = snapshot.uncheckedKeysByFile.flatMap((/** @type {any} */ { keys }) => keys);
      const obsolete = [...keys, ...snapshot.filesRemovedList].join('\n');
      report.fault('', { status: 'failed', message: `obsolete snapshots; --update-snapshots removes them:\n${obsolete}` });
    }
    return success;
  }

  /** News from a test process. @param {any} news */
  hear({ type, file, id, path, ids, outcome, stream, text }) {
    const report = this.#report;
    if (type === 'enter') {
      // jest tries a file again when its process has died.
      if (this.#remaining.get(file) === 1 && !this.#shared(file)) this.#crash(file);
      this.#hooked.add(file);
      report.enter(file);
    } else if (type === 'loaded') for (const each of ids) this.#listed(file, each);
    else if (type === 'print') report.print(file, stream, text);
    else if (type === 'fault') report.fault(file, outcome);
    else if (type === 'pause') report.pause(id);
    else {
      report.start(file, { id, path });
      if (type === 'end') report.end(file, id, outcome);
      if (report.decided && !this.#plan.decided) this.#tell({ decided: true });
    }
  }

  /** @param {string} file */
  #shared(file) {
    return Object.keys(this.#plan.labels).some((key) => key.endsWith(`\0${file}`));
  }

  /** @param {string} file */
  #crash(file) {
    const crashed = this.#report.crash(file);
    if (crashed) this.#tell({ wishes: this.#report.narrowed() });
    return crashed;
  }

  /** jest is done with a file. @param {any} test @param {any} result */
  conclude(test, { testExecError: error, failureMessage, testResults, numFailingTests }) {
    const [report, file] = [this.#report, this.#file(test)];
    const remaining = Number(this.#remaining.get(file)) - 1;
    this.#remaining.set(file, remaining);
    const died = /jest worker|child process exceptions/i.test(error?.message ?? '');
    if (died && this.#crash(file)) return void this.#crashed.add(file);
    if (!this.#hooked.has(file)) this.#relate(file, testResults);
    if (error) {
      const outcome = failure(this.setting.root, [error], died ? 'crash' : 'error');
      // jest's own wording has a code frame and advice, but repeats the failures of tests.
      const worded = numFailingTests === 0 && stripVTControlCharacters(failureMessage ?? '');
      const message = worded && worded.replace(/^\s*● Test suite failed to run\s*\n/, '').replace(/^ {4}/gm, '').trimEnd();
      report.fault(file, { ...outcome, message: message || outcome.message });
    }
    if (remaining === 0) report.leave(file);
  }

  /** Reports a file after the fact, for a runner other than jest-circus. @param {string} file @param {any[]} results */
  #relate(file, results) {
    /** @type {any} */
    const root = { children: results.map((result) => ({ ...result, name: [...result.ancestorTitles, result.title].join('::') })) };
    const names = nameAll([file], root, (node) => node.children);
    const chosen = choose(names, (node) => node.children, this.#report.wishes.get(file));
    for (const [test, { id }] of names) {
      if (this.#plan.listing) this.#listed(file, id);
      else if (chosen.has(test)) {
        const errors = test.failureMessages.map((/** @type {string} */ stack) => ({ stack }));
        const status = test.status === 'passed' ? 'passed' : 'skipped';
        const outcome = test.status === 'failed' ? failure(this.setting.root, errors) : { status };
        this.#report.end(file, id, { ...outcome, duration: (test.duration ?? 0) / 1000 });
      }
    }
  }

  complete() {
    if (this.#crashed.size === 0) this.#report.summarise();
  }

  lingers() {
    return Boolean(this.#report) && !this.#own.forceExit && !process.env.MUSTER_SWITCH;
  }

  async close() {
    fs.rmSync(this.planFile, { force: true });
  }
}

/** @param {string} home */
function preload(home) {
  const own = createRequire(createRequire(path.join(home, 'package.json')).resolve('jest-cli'));
  const core = createRequire(own.resolve('@jest/core'));
  for (const name of ['@jest/core', 'jest-config', 'jest-haste-map', 'jest-runner', 'jest-runtime', '@jest/transform']) core(name);
  try {
    createRequire(`${process.cwd()}/`)('ts-jest');
  } catch {
    // The project has no use for it.
  }
}

void serve((setting) => new Jest(setting), preload);
