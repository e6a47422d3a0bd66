// Under mutation, runs batches in a test process that has stayed from an earlier one, since starting a process
// costs ten times what most batches do. Its word is taken only where a new process would say the same:
//
// - a file comes here only after it has passed in a new process, and left that clean;
// - a failure counts only if the same tests then pass here without the mutant;
// - a mutant that runs at import survives only a process in which no package can remember an earlier import.
'use strict';

const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const { createInterface } = require('node:readline');

/**
 * @typedef {import('../hosted/report.cjs')} Report
 * @typedef {import('./stay.cjs').Rest} Rest
 */

/** So many failures without a mutant show that a file needs a new process each time. */
const STRIKES = 2;

/** @type {{ without<T>(work: () => Promise<T>): Promise<T> }} */
const mutants = require(String(process.env.MUSTER_SWITCH));

class Encore {
  /** @type {Map<string, Rest | null>} What each file's first pass showed. Null where it may not come here. */
  #files = new Map();
  /** The same, as the workers of all slots have written it. */
  #journal;
  /** @type {Map<string, number>} */
  #strikes = new Map();
  /** @type {net.Socket | undefined} */
  #socket;
  /** @type {Rest | undefined} Set while a process waits. */
  #rest;
  /** @type {Promise<unknown>} The run of vitest's that the process belongs to. */
  #run = Promise.resolve();
  /** @type {(rest: Rest) => void} */
  #rested = () => {};

  /** @param {string} scratch */
  constructor(scratch) {
    this.address = path.join(scratch, `${process.pid}.sock`);
    this.#journal = path.join(scratch, 'encores');
    fs.appendFileSync(this.#journal, '');
    const accept = (/** @type {net.Socket} */ socket) => {
      this.#socket = socket.on('error', () => {});
      createInterface({ input: socket }).on('error', () => {}).on('line', (line) => this.#rested(JSON.parse(line)));
    };
    // Without a socket, each batch gets a new process.
    this.server = net.createServer(accept).on('error', () => {}).listen(this.address).unref();
  }

  /** @param {string} file */
  #known(file) {
    // The last line may be half written.
    const lines = this.#files.has(file) ? [] : fs.readFileSync(this.#journal, 'utf8').split('\n').slice(0, -1);
    for (const [other, rest] of lines.map((line) => JSON.parse(line))) this.#files.set(other, rest);
    return this.#files.get(file);
  }

  /** @param {string} file @param {Rest | null} rest */
  #note(file, rest) {
    this.#files.set(file, rest);
    fs.appendFileSync(this.#journal, `${JSON.stringify([file, rest])}\n`);
  }

  /** Waits for the file to end. Says whether its process has stayed, so that vitest's run has not ended. */
  async #wait() {
    const rested = new Promise((resolve) => (this.#rested = resolve));
    this.#rest = await Promise.race([rested, this.#run.then(() => undefined)]);
    return Boolean(this.#rest);
  }

  /** Whether a new process for a file should be asked to stay. @param {string} file */
  invites(file) {
    return this.server.listening && this.#known(file) !== null;
  }

  /** Follows a run of vitest's. Says whether its process has stayed. @param {Promise<unknown>} run */
  follow(run) {
    this.#run = run;
    return this.#wait();
  }

  /** Takes note of how a file did in a new process. @param {string} file @param {Report} report */
  learn(file, report) {
    if (!report.failed && this.#known(file) === undefined) this.#note(file, this.#rest?.clean ? this.#rest : null);
  }

  /** Lets the waiting process go. */
  async dismiss() {
    if (this.#rest) this.#socket?.write('null\n');
    this.#rest = undefined;
    await this.#run.catch(() => {});
  }

  /**
   * Tries a batch in the waiting process, and says whether that has settled it.
   * @param {string} file @param {Report} report
   * @param {(report: Report, go: (plan: object) => Promise<boolean>) => Promise<unknown>} play
   */
  async attempt(file, report, play) {
    const known = this.#known(file);
    const fits = () => this.#rest?.clean && this.#rest.home === known?.home;
    /** @param {Report} draft */
    const rehearse = async (draft) => {
      await play(draft, (plan) => {
        this.#socket?.write(`${JSON.stringify({ entry: known?.entry, plan })}\n`);
        return this.#wait().catch(() => false);
      });
      draft.finish(true);
      return draft;
    };
    if (!fits()) return false;
    const { mode, at_import: atImport } = report.order.switch ?? {};
    const draft = await rehearse(report.draft());
    if (draft.failed) {
      if (!fits()) return false;
      const met = [...draft.ended].filter((id) => id !== file && id !== '');
      const control = () => rehearse(report.draft(met.length ? met : undefined, false));
      if (mode !== 'on' || (await mutants.without(control)).failed) {
        this.#strikes.set(file, (this.#strikes.get(file) ?? 0) + 1);
        if (this.#strikes.get(file) === STRIKES) this.#note(file, null);
        return false;
      }
    }
    if (!this.#rest || (!draft.failed && atImport && this.#rest.shares)) return false;
    report.adopt(draft);
    return true;
  }
}

exports.Encore = Encore;
