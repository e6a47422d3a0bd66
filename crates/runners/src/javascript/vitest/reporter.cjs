// Hears from vitest and tells muster. Where muster's runner cannot go (a browser, a runner of the user's,
// type tests), vitest's own later news stands in for it.
'use strict';

const { failure } = require('../hosted/failure.cjs');
const { choose, nameAll } = require('../hosted/selection.cjs');

/**
 * One file in one of vitest's projects.
 * @typedef {{ spec: any, file: string, top: string[], done?: boolean, pid?: number }} Part
 * @typedef {{ id: string, path: string[], part: Part, passed?: boolean }} Entry
 */

/** @param {any} task */
const childrenOf = (task) => task.tasks;

class Reporter {
  /** @type {Map<string, Entry>} The wanted tests, by vitest's id. */
  #entries = new Map();
  /** @type {Set<Part>} Those whose process died in a test. */
  crashed = new Set();
  /** Whether the project's config lets errors outside tests pass. */
  forgives = false;
  /** @type {(log: any) => boolean} The config's own say on a line of output. It may throw, to fail the run. */
  shows = () => true;

  /**
   * @param {string} root
   * @param {import('../hosted/report.cjs')} report
   * @param {Part[]} parts
   * @param {() => void} cancel
   */
  constructor(root, report, parts, cancel) {
    this.root = root;
    this.report = report;
    this.parts = parts;
    this.cancel = cancel;
    /** @type {Map<string, Part[]>} */
    this.byPath = new Map();
    for (const part of parts) this.byPath.set(part.spec.moduleId, [...(this.byPath.get(part.spec.moduleId) ?? []), part]);
  }

  /** @param {any} module */
  #part({ moduleId, project, task }) {
    const typeTest = task.pool === 'typescript' || Boolean(task.meta?.typecheck);
    const same = this.byPath.get(moduleId)?.filter(({ spec }) => spec.project.name === project.name);
    return same?.find(({ spec }) => (spec.pool === 'typescript') === typeTest);
  }

  /** @param {any} module */
  onTestModuleQueued(module) {
    const part = this.#part(module);
    if (part) this.report.enter(part.file);
  }

  /** @param {any} module */
  onTestModuleCollected(module) {
    const part = this.#part(module);
    if (!part) return;
    const names = nameAll(part.top, module.task, childrenOf);
    const chosen = choose(names, childrenOf, this.report.wishes.get(part.file));
    for (const [task, name] of names) {
      if (chosen.has(task) && !this.#entries.has(task.id)) this.#entries.set(task.id, { ...name, part });
    }
  }

  /** @param {[string, any, any][]} updates */
  onTaskUpdate(updates) {
    for (const [id, result] of updates) {
      const entry = this.#entries.get(id);
      if (!entry || !result?.prompt) continue;
      if (result.state !== 'run') this.#end(entry, result);
      else {
        entry.part.pid = result.pid;
        this.report.start(entry.part.file, entry);
      }
    }
  }

  /** @param {any} test */
  onTestCaseReady({ id }) {
    const entry = this.#entries.get(id);
    if (entry && !entry.part.pid) this.report.start(entry.part.file, entry);
  }

  /** @param {any} test */
  onTestCaseResult({ id, task }) {
    const entry = this.#entries.get(id);
    if (entry && !this.crashed.has(entry.part)) this.#end(entry, task.result);
  }

  /** @param {Entry} entry @param {any} result */
  #end(entry, { state, errors, duration, note } = {}) {
    if (this.report.ended.has(entry.id)) return;
    entry.passed = state !== 'fail';
    const status = state === 'pass' ? 'passed' : 'skipped';
    const outcome = entry.passed ? { status, message: note } : failure(this.root, errors ?? []);
    this.report.start(entry.part.file, entry);
    this.report.end(entry.part.file, entry.id, { ...outcome, duration: (duration ?? 0) / 1000 });
    if (this.report.decided) this.cancel();
  }

  /** @param {{ taskId?: string, type: 'stdout' | 'stderr', content: string }} log */
  onUserConsoleLog({ taskId = '', type, content }) {
    // The id of a task begins with that of its file.
    const file = () => this.parts.find(({ spec }) => spec.taskId === taskId.split('_')[0])?.file;
    try {
      if (!this.shows({ taskId, type, content })) return;
    } catch (error) {
      if (!this.forgives) this.report.fault(file() ?? '', failure(this.root, [error], 'error'));
    }
    this.report.print(this.#entries.get(taskId)?.id ?? file() ?? '', type, content);
  }

  /** @param {any} module */
  onTestModuleEnd(module) {
    const part = this.#part(module);
    if (!part || part.done || this.crashed.has(part)) return;
    this.onTestModuleCollected(module);
    part.done = true;
    for (const [task, { id }] of nameAll(part.top, module.task, childrenOf)) {
      const [entry, errors] = [this.#entries.get(task.id), task.result?.errors];
      if (entry?.passed && task.result?.state === 'fail') this.report.fault(part.file, failure(this.root, errors ?? []));
      else if (entry && (task.result?.state === 'run' || (!task.result && task.mode === 'run'))) {
        this.report.end(part.file, id, { status: 'not_run', message: 'vitest gave it no result' });
      } else if (entry) this.#end(entry, task.result);
      else if (task.tasks && errors?.length) {
        const outcome = failure(this.root, errors, 'setup');
        if (this.report.ended.has(id)) this.report.fault(part.file, outcome);
        else this.report.end(part.file, id, outcome);
      }
    }
    const errors = module.task.result?.errors;
    if (errors?.length) this.report.fault(part.file, failure(this.root, errors));
    if (this.byPath.get(module.moduleId)?.every(({ done }) => done)) this.report.leave(part.file);
  }

  /** Looks for tests whose process is gone; vitest tells of that only when the whole run is over. */
  findCrashes(over = false) {
    const busy = new Set(this.report.running.values());
    for (const part of this.parts) {
      if (!busy.has(part.file) || part.done || !(over || (part.pid && !isAlive(part.pid)))) continue;
      if (this.report.crash(part.file)) this.crashed.add(part);
    }
  }

  /** @param {any[]} _modules @param {any[]} errors */
  onTestRunEnd(_modules, errors) {
    if (!this.report.decided) {
      this.findCrashes(true);
      for (const { spec } of this.parts) {
        const state = spec.testModule?.state();
        if (state && state !== 'queued' && state !== 'pending') this.onTestModuleEnd(spec.testModule);
      }
    }
    const lost = this.parts.filter((part) => !part.done && !this.crashed.has(part) && part.spec.testModule);
    for (const error of errors) {
      if (!/Worker (\w+ emitted error|exited unexpectedly)|Channel closed/.test(error?.message)) {
        if (this.forgives) continue;
        const file = this.byPath.get(error?.VITEST_TEST_PATH)?.[0].file;
        this.report.fault(file ?? '', failure(this.root, [error], error?.name === 'TypeCheckError' ? 'typecheck' : 'error'));
      } else if (lost.length || !this.crashed.size) {
        const files = new Set(lost.splice(0).map(({ file }) => file));
        for (const file of files.size ? files : ['']) this.report.fault(file, failure(this.root, [error], 'crash'));
      }
    }
    if (this.crashed.size === 0) this.report.summarise();
  }
}

/** @param {number} pid */
function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

module.exports = { Reporter, childrenOf };
