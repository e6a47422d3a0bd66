// The worker of a framework that runs test files in a pool of its own.
'use strict';

const diagnostics = require('node:diagnostics_channel');
const fs = require('node:fs');
const path = require('node:path');
const { promisify } = require('node:util');
const { failure } = require('./failure.cjs');
const Report = require('./report.cjs');
const { mayJudge } = require('./reporters.cjs');

/**
 * @typedef {object} Setting What muster says on the first line.
 * @property {string} root The workspace.
 * @property {string} home The framework's installed package.
 * @property {string} scratch A folder that goes when the job ends.
 * @property {string[]} args The framework's command line.
 * @property {number} slots
 * @property {boolean} update Whether to update snapshots.
 * @property {string[]} nested The folders of projects that run their own tests.
 * @property {boolean} exact Whether a listing must name each test.
 * @property {string[]} within Unless empty, only these files and folders need listing.
 *
 * @typedef {object} Framework
 * @property {() => Promise<Set<string>>} files Relative to the workspace.
 * @property {() => boolean} measuresCoverage
 * @property {() => unknown[]} reporters Those that the project has configured.
 * @property {() => boolean} isSerial Whether the project forbids running two files at once.
 * @property {(report: Report, listed: (file: string, id: string, tags?: string[]) => void) => Promise<void>} list
 * @property {(report: Report, whole: boolean) => Promise<boolean>} run Gives the framework's own verdict.
 * @property {() => Promise<void>} close
 * @property {() => boolean} [lingers] Whether its own command waits for what the tests have left running.
 */

const socket = Number(process.env.MUSTER_FD);
const exit = process.exit.bind(process);
const read = promisify(fs.read);

// Compiling the framework is much of a short run. Node has this cache from version 22.8.
require('node:module').enableCompileCache?.(path.join(__dirname, 'compiled'));

/** Sandboxes leak. A worker that judges mutants retires at this size, or twice its first, before muster's cap
 * would end it and blame a mutant. */
const MOST_MEMORY = 600 * 2 ** 20;

/** How long work that the tests have left behind may take to fail, in milliseconds. */
const GRACE = 2000;

/** The programs that the frameworks fork to run test files. */
const POOL = /\/(vitest\/dist\/workers\/(forks|vmForks)|tinypool\/dist\/entry\/process|jest-worker\/build\/(workers\/)?processChild)\.js$/;

// Tests read an empty stdin. The pools give theirs a pipe that nobody would ever close.
diagnostics.subscribe('child_process', (/** @type {any} */ { process: child }) => {
  // tinypool names its program through `..`, which Node leaves in place below a folder such as `.pnpm`.
  const isPool = (/** @type {string} */ word) => POOL.test(path.normalize(word));
  child.once('spawn', () => child.spawnargs.some(isPool) && child.stdin?.end());
});

/** @param {object} message */
function send(message) {
  const wellFormed = (/** @type {string} */ _key, /** @type {any} */ value) => value?.toWellFormed?.() ?? value;
  fs.writeFileSync(socket, `${JSON.stringify(message, wellFormed)}\n`);
}

/** Reads only between requests, since a read under way would hold up an exit. */
async function* requests() {
  const [chunk, decoder] = [Buffer.alloc(1 << 16), new TextDecoder()];
  for (let pending = ''; ; ) {
    const { bytesRead } = await read(socket, chunk, 0, chunk.length, null);
    if (bytesRead === 0) return;
    const lines = decoder.decode(chunk.subarray(0, bytesRead), { stream: true }).split('\n');
    lines[0] = pending + lines[0];
    pending = lines.pop() ?? '';
    for (const line of lines) yield JSON.parse(line);
  }
}

/** @param {string} file @param {string[]} paths */
function isWithin(file, paths) {
  return paths.some((dir) => dir === '' || file === dir || file.startsWith(`${dir}/`));
}

/** Ends a framework as its own command would, and gives the exit code that it would have. @param {Framework} framework */
async function conclude(framework) {
  await framework.close();
  if (framework.lingers?.()) {
    await new Promise((resolve) => {
      process.once('beforeExit', resolve);
      setTimeout(resolve, GRACE).unref();
    });
  }
  return process.exitCode;
}

/**
 * @param {(setting: Setting) => Framework} open
 * @param {(home: string) => unknown} preload Loads the framework, and nothing of the project's, ahead of a run.
 */
async function serve(open, preload) {
  process.env.NODE_ENV ??= 'test';
  const [spareFor] = process.argv.splice(2);
  if (spareFor) await preload(spareFor);
  const lines = requests();
  /** @type {Setting} */
  const setting = (await lines.next()).value;
  const framework = open(setting);
  /** @type {Map<string, number>} How many tests each file has, where it was listed exactly. */
  const sizes = new Map();
  /** @type {Report | undefined} */
  let report;

  /** Tells muster what it needs only when the suite is over. @param {string} name @param {unknown[]} facts */
  const note = (name, facts) => fs.appendFileSync(path.join(setting.scratch, name), facts.map((fact) => `${JSON.stringify(fact)}\n`).join(''));

  const hasJudge = () => framework.reporters().some(mayJudge);

  /** @param {any} request */
  const answer = async (request) => {
    process.exitCode = 0;
    if (request.type === 'stop') {
      const code = await conclude(framework);
      const message = `a teardown, or work that a test left behind, set the exit code to ${code}`;
      return code && send({ type: 'end', id: '', status: 'failed', kind: 'error', message });
    }
    send({ type: 'wait' });
    // Coverage is judged on all that the framework finds, even where an inner project runs it too.
    const found = [...(await framework.files())];
    const files = new Set(framework.measuresCoverage() ? found : found.filter((file) => !isWithin(file, setting.nested)));
    if (request.type === 'list') {
      if (framework.measuresCoverage() || framework.isSerial() || hasJudge()) fs.writeFileSync(path.join(setting.scratch, 'indivisible'), '');
      const wanted = [...files].filter((file) => setting.within.length === 0 || isWithin(file, setting.within));
      report = new Report(send, { tests: wanted, skip: [], ordered: false, fail_fast: false }, files);
      if (setting.exact && wanted.length) {
        await framework.list(report, (file, id, tags) => {
          sizes.set(file, (sizes.get(file) ?? 0) + 1);
          send({ type: 'test', id, file, tags });
        });
      }
      // A file without tests of its own stays in the listing, so that running it tells what is wrong.
      for (const file of wanted) {
        if (sizes.has(file) || report.ended.has(file)) continue;
        send({ type: 'test', id: file, file, group: 0 });
      }
      return report.finish(true);
    }
    report = new Report(send, request, files);
    const { wishes } = report;
    const whole = !request.switch && [...files].every((file) => {
      const wish = wishes.get(file);
      return wish?.skip.length === 0 && (wish.tests.includes(file) || wish.tests.length === sizes.get(file));
    });
    report.finish(wishes.size === 0 || ((await framework.run(report, whole)) && !process.exitCode));
    if (request.switch) return;
    note('counts', report.counts());
    const isUnmeasured = !whole && framework.measuresCoverage();
    if (!isUnmeasured && !hasJudge()) return;
    const text = isUnmeasured ? 'coverage is not measured for a part of a suite' : "a configured reporter may fail the run, so the framework's own command runs once all tests pass";
    if (!fs.existsSync(path.join(setting.scratch, 'unjudged'))) send({ type: 'note', level: 'info', text });
    note('unjudged', report.failed || request.skip.length ? [] : request.tests);
  };

  let mostMemory = 0;
  for await (const request of lines) {
    // A process that began as a listing learns here which worker it has become.
    if (request.type === 'seat') {
      Object.assign(process.env, request.env);
      continue;
    }
    try {
      await answer(request);
    } catch (error) {
      report?.finish(true);
      send({ type: 'end', id: '', ...failure(setting.root, [error], 'setup') });
    }
    const memory = request.switch ? process.memoryUsage.rss() : 0;
    if (memory) mostMemory ||= Math.max(MOST_MEMORY, 2 * memory);
    send({ type: 'done', retire: memory > mostMemory });
    if (request.type === 'stop') break;
  }
  exit(0);
}

module.exports = { serve };
