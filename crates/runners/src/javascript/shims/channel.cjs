// The worker's end of the socket. All of it blocks, so it never keeps the event loop alive.
'use strict';

// Taken now, before a test can replace them.
const { readSync, writeSync } = require('node:fs');
const { parse, stringify } = JSON;
const { Buffer } = globalThis;

const SOCKET = Number(process.env.MUSTER_FD);
const MARK = process.env.MUSTER_MARK;
const exit = /** @type {(code: number) => never} */ (/** @type {any} */ (process).reallyExit.bind(process));
const chunk = Buffer.allocUnsafeSlow(1 << 16);
const nap = new Int32Array(new SharedArrayBuffer(4));
const { wait } = Atomics;
let unread = Buffer.alloc(0);
let marks = 0;

// A test's children are no workers.
delete process.env.MUSTER_FD;
delete process.env.MUSTER_MARK;

/** Repeats a call on a descriptor that is not ready. @param {() => number} call */
function patiently(call) {
  for (;;) {
    try {
      return call();
    } catch (error) {
      if (!['EAGAIN', 'EINTR'].includes(/** @type {any} */ (error).code)) throw error;
      wait(nap, 0, 0, 1);
    }
  }
}

/** @param {number} descriptor @param {string} text */
function write(descriptor, text) {
  let written = patiently(() => writeSync(descriptor, text));
  if (written === Buffer.byteLength(text)) return;
  const bytes = Buffer.from(text);
  while (written < bytes.length) written += patiently(() => writeSync(descriptor, bytes, written));
}

/** @returns {any} */
function receive() {
  const parts = [unread];
  while (!unread.includes(10)) {
    const length = patiently(() => readSync(SOCKET, chunk, 0, chunk.length, null));
    if (length === 0) exit(1);
    unread = Buffer.from(chunk.subarray(0, length));
    parts.push(unread);
  }
  const rest = unread.subarray(unread.indexOf(10) + 1);
  const all = parts.length === 1 ? unread : Buffer.concat(parts);
  unread = rest;
  return parse(all.toString('utf8', 0, all.length - rest.length));
}

/** Writes a message, whatever `toJSON` a test has put on the prototypes. @param {any} value @returns {string} */
function encode(value) {
  if (typeof value === 'string') return stringify(value.toWellFormed());
  if (typeof value !== 'object' || value === null) return stringify(value);
  const list = isArray(value);
  const names = keys(value);
  let text = '';
  for (let at = 0; at < names.length; at++) {
    const item = value[names[at]];
    if (item !== undefined) text += `${text ? ',' : ''}${list ? '' : `"${names[at]}":`}${encode(item)}`;
  }
  return list ? `[${text}]` : `{${text}}`;
}
const { isArray } = Array;
const { keys } = Object;

let held = '';

/** @param {object} message */
function send(message) {
  const text = `${held}${encode(message)}\n`;
  held = '';
  write(SOCKET, text);
}

/** Saves a write, where another message is sure to follow before any of the tests' code runs. @param {object} message */
function sendWithNext(message) {
  held += `${encode(message)}\n`;
}

/** Puts a question to muster: see `Question` in worker/service.rs. @param {object} question */
function ask(question) {
  write(SOCKET, `?${encode(question)}\n`);
  return receive();
}

/** Ends the output of a test, and gives the number to send with its result. */
function mark() {
  if (!MARK) return undefined;
  const text = MARK + (++marks).toString(16).padStart(8, '0');
  try {
    write(1, text);
    write(2, text);
    return marks;
  } catch {
    // A test has closed a stream.
    return undefined;
  }
}

/**
 * @typedef {object} Config
 * @property {'node' | 'mocha'} framework
 * @property {string} root The workspace.
 * @property {boolean} shared Whether the worker may run more than one file.
 * @property {boolean} only_files Whether a listing ends once the files are found.
 * @property {boolean} typescript Whether the workspace has anything to transpile.
 * @property {boolean} verbose
 * @property {boolean} debug
 * @property {boolean} trace Whether to report what each test touches.
 * @property {string[]} args
 * @property {{ requires: string[], imports: string[], visible: string[], node_options: string | null, force_exit: boolean, timeout: number | null }} flags
 * @property {any} learnt What the listing worker told muster.
 */

/** @type {Config} */
const config = receive();

module.exports = { ask, config, exit, mark, receive, send, sendWithNext };
