// muster's reporter takes the place of the configured ones, but any of those can fail a run.
'use strict';

const fs = require('node:fs');
const { createRequire } = require('node:module');

/** A package's reporter with none of these is taken only to print or to write files. */
const JUDGING = /getLastError|_setError|exitCode|process\.exit\b/;

/** @param {unknown} entry An instance, a name or a path, by itself or first in a list. */
function mayJudge(entry) {
  const [reporter] = [entry].flat();
  if (typeof reporter !== 'string') return true;
  let path;
  try {
    path = createRequire(`${process.cwd()}/`).resolve(reporter);
  } catch {
    return /^[./]/.test(reporter); // Any other is built in.
  }
  return !path.includes('/node_modules/') || JUDGING.test(fs.readFileSync(path, 'utf8'));
}

module.exports = { mayJudge };
