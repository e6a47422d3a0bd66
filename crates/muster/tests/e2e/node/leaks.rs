//! Nothing that one file leaves in a worker reaches the next.

use super::on_each_node;
use std::collections::HashSet;

/// What a file does, and what must still hold in the file after it.
const LEAKS: &[(&str, &str)] = &[
    ("globalThis.leak = 1", "!('leak' in globalThis)"),
    ("globalThis[Symbol.for('leak')] = 1", "!(Symbol.for('leak') in globalThis)"),
    ("globalThis.fetch = 1", "typeof fetch === 'function'"),
    ("Object.prototype.toJSON = () => 1", "!('toJSON' in {})"),
    ("Array.prototype.flat = () => 1", "Array.isArray([].flat())"),
    ("Object.getPrototypeOf([].values()).leak = 1", "![].values().leak"),
    ("Object.preventExtensions(Math)", "Object.isExtensible(Math)"),
    ("Error.stackTraceLimit = 1", "Error.stackTraceLimit > 1"),
    ("TextEncoder.prototype.leak = 1", "!TextEncoder.prototype.leak"),
    ("require('fs').promises.stat = 1", "require('fs/promises').stat !== 1"),
    (
        "require('os').hostname = 1; require('module').syncBuiltinESMExports()",
        "(await import('os')).hostname !== 1",
    ),
    ("require('events').setMaxListeners(99)", "require('events').defaultMaxListeners === 10"),
    (
        "require('util').inspect.defaultOptions.depth = 9",
        "require('util').inspect.defaultOptions.depth === 2",
    ),
    (
        "require('stream').setDefaultHighWaterMark(true, 1)",
        "require('stream').getDefaultHighWaterMark(true) > 1",
    ),
    (
        "require('diagnostics_channel').subscribe('c', () => {})",
        "!require('diagnostics_channel').hasSubscribers('c')",
    ),
    (
        "require('async_hooks').createHook({ init() { process.title = 'x'; } }).enable()",
        "process.title !== 'x'",
    ),
    ("require.extensions['.leak'] = () => {}", "!require.extensions['.leak']"),
    ("performance.mark('leak')", "performance.getEntriesByName('leak').length === 0"),
    ("process.env.LEAK = '1'", "!process.env.LEAK"),
    ("process.chdir('..')", "process.cwd() === __dirname"),
    ("process.umask(0o777)", "process.umask() !== 0o777"),
    ("process.on('leak', () => {})", "process.listenerCount('leak') === 0"),
    ("process.stdout.write = () => true", "!Object.hasOwn(process.stdout, 'write')"),
    (
        "setInterval(() => { globalThis.ticked = 1; }, 5).unref(); delete globalThis.ticked",
        "!(await sleep(30), globalThis.ticked)",
    ),
    ("require('net').createServer().listen(`${__dirname}/s`).unref()", "!(await reaches(`${__dirname}/s`))"),
    ("process.argv.push('leak')", "process.argv.length === 2"),
    ("test.mock.method(Date, 'now', () => 0)", "Date.now() > 0"),
    ("test.mock.timers.enable({ apis: ['Date'] })", "Date.now() > 0"),
    ("test.beforeEach(() => { throw new Error('hook'); })", "true"),
];

const HEAD: &str = "const test = require('node:test'), assert = require('node:assert');
    const sleep = require('node:timers/promises').setTimeout;
    const reaches = (path) => new Promise((done) => require('net').connect(path, () => done(true)).on('error', () => done(false)).unref());";

#[test]
fn no_leak_reaches_the_next_file() {
    // Each file first looks for the leak of the one before it.
    let checks = std::iter::once("true").chain(LEAKS.iter().map(|(_, check)| *check));
    let leaks = LEAKS.iter().map(|(leak, _)| *leak).chain([""]);
    let file = |(at, (check, leak))| {
        let text =
            format!("{HEAD}\ntest('clean', async () => assert({check}));\ntest.after(() => {{ {leak} }});");
        (format!("{at:02}.test.js"), text)
    };
    let files: Vec<_> = checks.zip(leaks).enumerate().map(file).collect();
    let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    for sandbox in on_each_node(&files) {
        let ids = sandbox.json(&["run", "-j1"]).code(0).ids();
        assert_eq!(ids, Vec::from_iter(files.iter().map(|(path, _)| format!("{path}::clean"))));
    }
}

#[test]
fn clean_files_share_a_process_but_no_modules() {
    let file = "
        import test from 'node:test';
        import assert from 'node:assert';
        import fs from 'node:fs';
        import { count } from './counter.mjs';
        import shared from 'shared';
        import data from './data.json' with { type: 'json' };
        test('fresh', async (t) => {
          assert.deepEqual([count(), shared.count(), ++data.count], [1, 1, 1]);
          t.mock.method(fs, 'statSync');
          console.log(new URL('a:b').href, await new Blob(['c']).text());
          fs.appendFileSync('pids', `${process.pid}\\n`);
        });
    ";
    for sandbox in on_each_node(&[
        ("a.test.mjs", file),
        ("b.test.mjs", file),
        ("c.test.mjs", file),
        ("counter.mjs", "let n = 0; export const count = () => ++n;"),
        ("data.json", r#"{"count": 0}"#),
        ("node_modules/shared/index.js", "let n = 0; exports.count = () => ++n;"),
    ]) {
        let processes = || sandbox.read("pids").lines().collect::<HashSet<_>>().len();
        let ran = sandbox.muster(&["run", "-j1", "-v"]).code(0);
        assert_eq!(processes(), 1, "{ran}");
        sandbox.write("pids", "");
        sandbox.write("muster.toml", "[test]\nisolated = true\n");
        sandbox.muster(&["run", "-j1"]).code(0);
        assert_eq!(processes(), 3);
    }
}
