// Runs in vitest's test processes: its own runner, which also selects tests and tells of each start and end
// at once. vitest gathers such news for a while, and a test that never yields would take them along.
import { createRequire } from 'node:module';
import selection from '../hosted/selection.cjs';

const { arrange, choose, nameAll } = selection;
const require = createRequire(import.meta.url);
const RUNNER = String(process.env.MUSTER_VITEST_RUNNER);
const own = await import(RUNNER);
const { pid } = process;
/** Under mutation, the switch. */
const mutants = process.env.MUSTER_SWITCH ? require(process.env.MUSTER_SWITCH) : undefined;

/** @param {any} task */
const childrenOf = (task) => task.tasks;

export default class extends (own.TestRunner ?? own.VitestTestRunner) {
  /** @type {Set<any>} */
  #running = new Set();
  #failed = false;
  /** @type {Map<any, { id: string }>} */
  #names = new Map();

  /** @type {import('./worker.cjs').Plan} */
  #plan = this.injectValue('muster');
  /** @type {import('./stay.cjs').Stay | undefined} Set until the first file is over. */
  #stay;

  /** @param {string[]} paths */
  async onBeforeCollect(paths) {
    if (this.#plan?.stay && paths.length > 0) {
      const { Stay } = require('./stay.cjs');
      if (Stay.suits(this)) this.#stay = new Stay(this);
      mutants?.optimiseLate();
    }
    await super.onBeforeCollect?.(paths);
  }

  /** @param {any} file */
  #part(file) {
    return this.#plan.parts[`${file.projectName ?? ''}\0${file.filepath}`];
  }

  /** @param {any} file */
  onCollectStart(file) {
    mutants?.mark('enter', this.#part(file)?.top[0] ?? '');
    return super.onCollectStart?.(file);
  }

  /** @param {any[]} files */
  async onAfterRunFiles(files) {
    if (files.length > 0) mutants?.mark('leave', '');
    await super.onAfterRunFiles?.(files);
    const stay = this.#stay;
    if (!stay) return;
    this.#stay = undefined;
    const [{ vi }, { startTests }] = await Promise.all(['index.js', 'browser.js'].map((name) => import(new URL(name, RUNNER).href)));
    await stay.serve(String(this.#plan.stay), vi, (entries, plan = this.#plan) => {
      [this.#plan, this.#failed] = [plan, false];
      this.#running.clear();
      return startTests(entries, this);
    });
  }

  /** @param {any[]} files */
  async onBeforeRunFiles(files) {
    for (const file of files) {
      const part = this.#part(file);
      if (!part) continue;
      this.#names = nameAll(part.top, file, childrenOf);
      if (!part.wish) continue;
      const chosen = choose(this.#names, childrenOf, part.wish);
      arrange(file, childrenOf, chosen, part.wish.ordered, (task) => {
        if (task.mode === 'run' || task.mode === 'queued') task.mode = 'skip';
      });
    }
    await super.onBeforeRunFiles?.(files);
  }

  /** @param {any} suite */
  async onBeforeRunSuite(suite) {
    this.#tellSkipped();
    await super.onBeforeRunSuite(suite);
  }

  /** @param {any} test */
  async onBeforeRunTask(test) {
    this.#tellSkipped();
    if (this.#failed && this.#plan.failFast) test.mode = 'skip';
    await super.onBeforeRunTask(test);
    if ((test.mode !== 'run' && test.mode !== 'queued') || test.result?.state === 'fail') return;
    this.#running.add(test);
    mutants?.mark('start', this.#names.get(test)?.id ?? '');
    await this.#tell(test, { state: 'run', pid });
  }

  /** @param {any} test */
  async onAfterRunTask(test) {
    await super.onAfterRunTask(test);
    this.#tellEnd(test);
  }

  /** @param {any} suite */
  async onAfterRunSuite(suite) {
    this.#tellSkipped();
    await super.onAfterRunSuite(suite);
  }

  /** A test that skips itself gets no call after it. */
  #tellSkipped() {
    for (const test of this.#running) if (test.mode === 'skip') this.#tellEnd(test);
  }

  /** @param {any} test */
  #tellEnd(test) {
    this.#running.delete(test);
    mutants?.mark('end', this.#names.get(test)?.id ?? '');
    this.#failed ||= test.result.state === 'fail';
    void this.#tell(test, test.result);
  }

  /** @param {any} test @param {object} result @returns {Promise<void>} */
  #tell(test, result) {
    return this.onTaskUpdate([[test.id, { ...result, prompt: true }, test.meta]], []);
  }
}
