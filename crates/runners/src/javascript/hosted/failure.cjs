// Turns what a framework caught into a result's fields.
'use strict';

const path = require('node:path');
const { fileURLToPath } = require('node:url');
const { inspect, stripVTControlCharacters } = require('node:util');

/**
 * @typedef {{ file: string, line: number, column: number, method?: string }} Frame
 * @typedef {{ status: string, kind?: string, message?: string, location?: Frame, duration?: number }} Outcome
 */

const FRAME = /^\s+at (?:async )?(?:(.*?) \()?(.+?):(\d+):(\d+)\)?$/;

/** @type {[string, RegExp][]} */
const KINDS = [
  ['crash', /^(Error: )?process\.exit (unexpectedly )?called/],
  ['timeout', /^(Error: )?((Test|Hook) timed out in|Exceeded timeout of) \d/],
  ['assertion', /^(AssertionError|(Error: )?(expect[(.]|assert[(.]|Snapshot `))/],
];

/**
 * An error's own words, and the frames of its trace that lie in the user's code.
 * @param {any} error
 * @returns {{ words: string, frames: Frame[] }}
 */
function dissect(error) {
  const message = typeof error?.message === 'string' ? error.message : '';
  const stack = typeof error?.stack === 'string' ? error.stack : '';
  const lines = stripVTControlCharacters(stack || message).split('\n');
  const parsed = lines.flatMap((text) => {
    const [, method, file, line, column] = FRAME.exec(text) ?? [];
    if (!file) return [];
    return [{ method, file: file.startsWith('file://') ? fileURLToPath(file) : file, line: +line, column: +column }];
  });
  /** @type {Frame[]} vitest maps the frames to the source itself. */
  const frames = error?.stacks?.length ? error.stacks : parsed;
  const plain = (message ? stripVTControlCharacters(message).split('\n') : lines).filter((line) => !/^\s+at /.test(line));
  const words = [message && error.name, plain.join('\n').trim()].filter(Boolean).join(': ');
  const own = ({ file } = frames[0]) => path.isAbsolute(file) && !/\/(node_modules|\.muster)\//.test(file);
  return { words: words || (typeof error === 'string' ? error : `thrown: ${inspect(error)}`), frames: frames.filter(own) };
}

/**
 * @param {string} root The workspace.
 * @param {any[]} errors
 * @param {string} [kind] For errors that tell no kind of their own.
 * @returns {Outcome}
 */
function failure(root, errors, kind = 'error') {
  /** @type {Frame | undefined} */
  let location;
  /** @param {any} error @param {number} depth @returns {string} */
  const show = (error, depth) => {
    const { words, frames } = dissect(error);
    const places = frames.map(({ file, line, column, method }) => ({ file: path.relative(root, file), line, column, method }));
    location ??= places.find(({ file }) => !file.startsWith('../'));
    const trace = places.map(({ file, line, column, method }) => `    at ${method ? `${method} (` : ''}${file}:${line}:${column}${method ? ')' : ''}`);
    const extras = [error?.diff, error?.frame].filter((text) => text && typeof text === 'string');
    const inner = depth < 4 ? [error?.cause, error?.errors].flat().filter(Boolean) : [];
    const causes = inner.map((cause) => `Caused by: ${show(cause, depth + 1)}`);
    return [words, ...extras.map((text) => `\n${stripVTControlCharacters(text)}\n`), ...trace, ...causes].join('\n');
  };
  const message = errors.map((error) => show(error, 0)).join('\n\n');
  const told = errors[0]?.matcherResult ? 'assertion' : KINDS.find(([, pattern]) => pattern.test(message))?.[0];
  return { status: 'failed', kind: told ?? kind, message, location };
}

module.exports = { failure };
