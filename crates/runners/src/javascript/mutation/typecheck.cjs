// Type-checks mutants one at a time with the project's own TypeScript, in a copy of the workspace.
// The argument names a JSON job; stdout gets each rejected mutant's number and error, as JSON.
'use strict';

const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

/**
 * @typedef {{ number: number, file: string, before: number, after: number, replacement: string }} Edit
 *   `before` and `after` are byte offsets.
 * @typedef {(file?: string, text?: string) => string[]} Check The errors with one file's text replaced.
 */

/** @type {{ home: string, config: string, edits: Edit[] }} */
const { home, config, edits } = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));

/** Emptied blocks leave names unused and code unreachable, which says nothing of their types. */
const LENIENT = { noEmit: true, noUnusedLocals: false, noUnusedParameters: false, allowUnreachableCode: true };

/** Rechecks only what an edit can affect. @param {any} ts @returns {Check} */
function inProcess(ts) {
  const parsed = ts.getParsedCommandLineOfConfigFile(config, LENIENT, { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} });
  const host = ts.createIncrementalCompilerHost(parsed.options);
  const { getSourceFile, readFile } = host;
  const parsedFiles = new Map();
  /** @type {any} */
  let builder;
  return (file, text) => {
    host.readFile = (/** @type {string} */ name) => (name === file ? text : readFile(name));
    host.getSourceFile = (/** @type {string} */ name, /** @type {unknown[]} */ ...rest) => {
      if (name === file) return getSourceFile(name, ...rest);
      if (!parsedFiles.has(name)) parsedFiles.set(name, getSourceFile(name, ...rest));
      return parsedFiles.get(name);
    };
    builder = ts.createSemanticDiagnosticsBuilderProgram(parsed.fileNames, parsed.options, host, builder, [], parsed.projectReferences);
    const own = file && builder.getSourceFile(file);
    const errors = [...(own ? builder.getProgram().getSemanticDiagnostics(own) : [])];
    const worded = (/** @type {any} */ error) => `TS${error.code}: ${ts.flattenDiagnosticMessageText(error.messageText, '\n').split('\n')[0]}`;
    // Most errors are in the edited file itself, and then the rest need not be looked at.
    if (own && errors.map(worded).some((error) => !known.has(error))) return errors.map(worded);
    return builder.getSemanticDiagnostics().map(worded);
  };
}

/** For a TypeScript that has only a command line. @type {Check} */
function byCommand(file, text) {
  const original = file && fs.readFileSync(file);
  if (file) fs.writeFileSync(file, String(text));
  const flags = Object.entries(LENIENT).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const args = [path.join(home, 'bin/tsc'), '--project', config, '--pretty', 'false', ...flags];
  const { stdout, stderr, status } = spawnSync(process.execPath, args, { encoding: 'utf8', maxBuffer: Infinity });
  if (file && original) fs.writeFileSync(file, original);
  const errors = stdout.match(/TS\d+: .*/g) ?? [];
  if (status !== 0 && errors.length === 0) throw new Error(`tsc failed: ${stdout}${stderr}`);
  return errors;
}

const hasApi = Number.parseInt(require(path.join(home, 'package.json')).version, 10) < 7;
const check = hasApi ? inProcess(require(home)) : byCommand;
/** What is wrong without any mutant is no mutant's doing. @type {Set<string>} */
const known = new Set(check());
/** @type {Record<number, string | undefined>} */
const rejected = {};
for (const { number, file, before, after, replacement } of edits) {
  const source = fs.readFileSync(file);
  const text = `${source.subarray(0, before)}${replacement}${source.subarray(after)}`;
  rejected[number] = check(file, text).find((error) => !known.has(error));
}
process.stdout.write(JSON.stringify(rejected));
