// The switch behind which instrumented code keeps its mutants, in whatever process or thread that code runs.
// muster says how it stands in a file beside this one, and reads what happened from another: see log.rs.
'use strict';

// Taken now, before a test can replace them.
const { closeSync, openSync, readFileSync, writeSync } = require('node:fs');
const { cpuUsage, pid, ppid } = process;
const { stringify } = JSON;

const OFF = -1;
const RECORD = -2;

/** A run is suspect at so many times its usual counts, and a runaway after so many more microseconds of CPU. */
const LEEWAY = 100;
const GRACE = 100_000;
/** How many switches may pass between two looks at the CPU time. */
const STRIDE = 500;

let slot = '';
let log = '';
let active = OFF;
let hitsLeft = 0;
let stepsLeft = 0;
let runaway = false;
let deadline = 0;
let stance = '';
/** @type {Map<number, number>} */
let counts = new Map();
let pending = '';
/** Whether a runner tells this instance of tests. Any other cannot know when it will next get to write. */
let driven = false;

/** @param {string} path */
function read(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** @param {string} path @param {string} flags @param {string} text */
function write(path, flags, text) {
  const file = openSync(path, flags);
  writeSync(file, text);
  closeSync(file);
}

function flush() {
  if (pending) write(log, 'a', pending);
  pending = '';
}

/** A process whose environment was cleared belongs to the slot of its nearest ancestor that has one. */
function inheritedSlot() {
  for (let at = pid; at > 1; ) {
    const found = /(?:^|\0)MUSTER_SLOT=(\d+)/.exec(read(`/proc/${at}/environ`))?.[1] ?? read(`${__dirname}/${at}.slot`);
    if (found) return found;
    at = at === pid ? ppid : Number(/\) \S (\d+)[^)]*$/.exec(read(`/proc/${at}/stat`))?.[1]);
  }
  return '';
}

/** Catches up with muster. Each batch has a line of its own, so the same line means the same batch. */
function sync() {
  slot = process.env.MUSTER_SLOT || slot || inheritedSlot();
  const line = read(`${__dirname}/${slot}.switch`);
  if (line === stance) return;
  stance = line;
  log = `${__dirname}/${slot}.log`;
  const [mutant = OFF, hits = 0, steps = 0] = line ? line.split(' ').map(Number) : [];
  [active, hitsLeft, stepsLeft] = [mutant, LEEWAY * hits + STRIDE, LEEWAY * steps + STRIDE];
  [runaway, deadline] = [false, 0];
  counts = new Map();
}

/** @param {number} mutant */
function record(mutant) {
  const count = (counts.get(mutant) ?? 0) + 1;
  counts.set(mutant, count);
  // A line at each power of two tells the count well enough, with no need to see the process end.
  if (count & (count - 1)) return;
  pending += driven ? `hit ${mutant} ${count}\n` : `hit ${mutant} ${count} ${pid}\n`;
  if (!driven) flush();
}

/**
 * Counts alone would condemn a mutant that only makes the code slower, as by losing a cache. Once it is a
 * runaway, every switch throws, so that no `catch` can keep the loop going.
 */
function overrun() {
  if (!runaway) {
    const { user, system } = cpuUsage();
    deadline ||= user + system + GRACE;
    hitsLeft = stepsLeft = STRIDE;
    if (user + system < deadline) return;
    write(log, 'a', `runaway ${active}\n`);
    runaway = true;
  }
  stepsLeft = 0;
  throw new Error('the mutant ran away');
}

/** @param {number} mutant */
function isOn(mutant) {
  if (active < 0) {
    if (active === RECORD) record(mutant);
    return false;
  }
  if (--stepsLeft < 0) overrun();
  if (mutant !== active) return false;
  if (--hitsLeft < 0) overrun();
  return true;
}

/** Called by each instrumented module before its first switch. */
function attach() {
  sync();
  if (active === RECORD && !driven) write(log, 'a', `born ${pid}\n`);
  return isOn;
}

/**
 * Called by a runner around each file, before it loads, and around each test.
 * @param {'enter' | 'leave' | 'start' | 'end'} type
 * @param {string} id
 */
function mark(type, id) {
  if (type === 'enter') {
    const known = driven && slot;
    driven = true;
    sync();
    if (slot !== known) write(`${__dirname}/${pid}.slot`, 'w', slot);
  }
  if (active !== RECORD) return;
  if (type === 'leave') {
    const original = read(`${__dirname}/original`);
    for (const path in require.cache) if (path.startsWith(original)) pending += `stray ${stringify(path)}\n`;
  }
  pending += `${type} ${stringify(id)}\n`;
  counts = new Map();
  flush();
}

/**
 * Does something with no mutant on, in any process of the slot.
 * @template T @param {() => Promise<T>} work
 */
async function without(work) {
  sync();
  const [path, line] = [`${__dirname}/${slot}.switch`, stance];
  write(path, 'w', `${OFF} 0 0 ${line}`);
  try {
    return await work();
  } finally {
    write(path, 'w', line);
  }
}

/** Lets the instrumented code of a sandbox find this instance. @param {object} host Its `process`. */
function lend(host) {
  Object.defineProperty(host, Symbol.for('muster.switch'), { value: attach, configurable: true });
}

/** Code that is loaded anew for each batch gets hot again and again, and optimising it each time does not pay. */
function optimiseLate() {
  const counts = '--invocation-count-for-maglev=8000 --invocation-count-for-turbofan=60000';
  require('node:v8').setFlagsFromString(Number.parseInt(process.versions.node, 10) < 22 ? '--interrupt-budget=3000000' : counts);
}

lend(process);

module.exports = { attach, lend, mark, optimiseLate, without };
