// Turns what was thrown into a failed result.
'use strict';

const { readFileSync } = require('node:fs');
const { basename, relative } = require('node:path');
const { inspect, stripVTControlCharacters, types } = require('node:util');
const { ask, config } = require('./channel.cjs');
const { internal, pathOf } = require('./internals.cjs');
const { isTranspiled } = require('./loader.cjs');

/**
 * @typedef {{ file: string, line: number, column?: number }} Place
 * @typedef {{ status: string, kind?: string, message?: string, location?: Place, expected?: string, actual?: string }} Outcome
 */

const LONGEST = 1 << 18;
const FRAME = /^ +at (?:async )?(?:[^/]* \()?((?:file:)?\/.*):(\d+):(\d+)\)?(?: \{)?$/;
const FALSY = /(evaluated to a falsy value:\n\n {2})[^]*?(?=\n\n {4}at )|(?<=\]: ).* == true(?=\n {4}at )/;

/** @param {string} path */
const isOwn = (path) => path.startsWith(`${config.root}/`) && !/\/(node_modules|\.muster)\//.test(path.slice(config.root.length));

/** @param {string} path */
function linesOf(path) {
  try {
    return readFileSync(path, 'utf8').split(/\r?\n/);
  } catch {
    return [];
  }
}

/** @param {string} text */
function clip(text) {
  return text.length > LONGEST ? `${text.slice(0, LONGEST / 2)}\n…\n${text.slice(-LONGEST / 2)}` : text;
}

/** @param {any} error @param {number} depth @returns {string} */
function describe(error, depth = 0) {
  if (!types.isNativeError(error) && !(error instanceof Error)) return typeof error === 'string' ? error : inspect(error);
  const stack = String(error.stack ?? error);
  const text = stack.includes(error.message) ? stack : `${error.name}: ${error.message}\n${stack.replace(/^[^]*?\n(?= +at )/, '')}`;
  const isNoise = (/** @type {string} */ line) =>
    /^ +at /.test(line) && (/[ (]node:|\(<anonymous>\)|node_modules\/mocha\//.test(line) || line.includes(__dirname));
  const inner = depth < 4 ? [error.cause, /** @type {any} */ (error).errors].flat().filter(Boolean) : [];
  const causes = inner.map((cause) => `Caused by: ${describe(cause, depth + 1)}`);
  return [...text.split('\n').filter((line) => !isNoise(line)), ...causes].join('\n').trimEnd();
}

/** @param {string} message @returns {Place[]} */
function framesOf(message) {
  const frames = message.split('\n').map((line) => FRAME.exec(line));
  return frames.flatMap((frame) => (frame ? [{ file: pathOf(frame[1]), line: Number(frame[2]), column: Number(frame[3]) }] : []));
}

/** `assert.ok` quotes the code that ran, which for TypeScript is not what the user wrote. @param {string} message @param {Place} place */
function requote(message, place) {
  const source = ask({ about: 'call', path: place.file, line: place.line, column: place.column });
  if (!source) return message;
  return message.replace(FALSY, (_, head) => (head ? head + source : `The expression evaluated to a falsy value:\n\n  ${source}\n`));
}

/**
 * @param {any} error
 * @param {string} [kind] Where the framework tells it.
 * @param {Place} [declared] The place to give where the error has none.
 * @returns {Outcome}
 */
function failure(error, kind, declared) {
  let message = stripVTControlCharacters(describe(error));
  const frames = framesOf(message);
  if (error?.generatedMessage && error.operator === '==' && error.expected === true && frames[0] && isTranspiled(frames[0].file)) {
    message = requote(message, frames[0]);
  }
  const place = [...frames, declared].find((frame) => frame && isOwn(frame.file));
  const asserts = error?.code === 'ERR_ASSERTION' || /Assertion/.test(error?.name) || error?.matcherResult;
  // node:assert puts a diff of its own in the message.
  const compares = error?.showDiff && error.code !== 'ERR_ASSERTION' && error.expected !== undefined;
  const show = (/** @type {unknown} */ value) =>
    compares ? clip(typeof value === 'string' ? value : inspect(value, { depth: 20, compact: false, sorted: true })) : undefined;
  return {
    status: 'failed',
    kind: kind ?? (asserts ? 'assertion' : 'error'),
    message: clip(message.replaceAll(`file://${config.root}/`, '').replaceAll(`${config.root}/`, '')),
    location: place && { ...place, file: relative(config.root, place.file) },
    expected: show(error?.expected),
    actual: show(error?.actual),
  };
}

/** Where a file names a module that was not found. @param {any} error @returns {Place | undefined} */
function missingImport(error) {
  const [, name, importer] = /['"](.+?)['"].* imported from (.+)/.exec(error?.message) ?? [];
  if (!importer) return undefined;
  const lines = linesOf(pathOf(importer));
  const quoted = (/** @type {string} */ line) => [...line.matchAll(/(['"])(.+?)\1/g)].find(([, , text]) => `/${text}/`.includes(`/${basename(name)}/`));
  const at = lines.findIndex((line) => /\b(from|import)\b/.test(line) && quoted(line));
  return at < 0 ? undefined : { file: pathOf(importer), line: at + 1, column: Number(quoted(lines[at])?.index) + 1 };
}

/** The failure of a file that did not load, with the line that is to blame. @param {any} error @returns {Outcome} */
function loadFailure(error) {
  // Node keeps the place of a syntax error apart from its trace.
  internal('internal/util').decorateErrorStack(error);
  const [, file, line, column] = /^(?:SyntaxError: )?((?:file:)?\/.*?):(\d+)(?::(\d+): |\n)/.exec(error?.stack) ?? [];
  if (file) {
    const outcome = failure(error);
    const location = { file: relative(config.root, pathOf(file)), line: Number(line), column: Number(column) || undefined };
    return isOwn(pathOf(file)) ? { ...outcome, location } : outcome;
  }
  const outcome = failure(error, undefined, missingImport(error));
  const place = outcome.location;
  const frame = place && ask({ about: 'frame', path: `${config.root}/${place.file}`, line: place.line, column: place.column });
  return frame ? { ...outcome, message: `${outcome.message}\n\n${place.file}:${place.line}\n${frame}` } : outcome;
}

/** Several failures as one. @param {Outcome[]} outcomes @returns {Outcome} */
function combine(outcomes) {
  return { ...outcomes[0], message: [...new Set(outcomes.map(({ message }) => message))].join('\n\n') };
}

module.exports = { combine, failure, loadFailure };
