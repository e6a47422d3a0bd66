//! muster takes the place of the script's TypeScript loader only with the same result.

use super::{on_each_node, on_node};
use crate::sandbox::{Sandbox, tool};
use serde_json::{Value, json};

const MOCHA: &str = "mocha -r ts-node/register test/a.ts";

fn tsconfig(mut options: Value) -> String {
    let usual = json!({ "target": "es2020", "lib": ["es2020"], "module": "commonjs", "types": ["mocha"] });
    for (name, value) in usual.as_object().unwrap() {
        options.as_object_mut().unwrap().entry(name).or_insert(value.clone());
    }
    json!({ "compilerOptions": options }).to_string()
}

/// A project whose one test wants `claim` to hold.
fn project(script: &str, head: &str, claim: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = on_node("20", files);
    sandbox.link("node_modules", tool("frameworks/mocha8/node_modules"));
    sandbox.write("package.json", &json!({ "scripts": { "test": script } }).to_string());
    sandbox
        .write("test/a.ts", &format!("{head}\nit('a', () => {{ if (!({claim})) throw new Error('no'); }});"));
    sandbox
}

#[track_caller]
fn passes(sandbox: &Sandbox) {
    sandbox.json(&[]).code(0).results(&[("test/a.ts::a", "passed")]);
}

#[test]
fn the_tsconfig_that_the_loader_is_given_counts() {
    let named = tsconfig(json!({ "baseUrl": ".", "paths": { "@/*": ["src/*"] } }));
    let files = [
        ("tsconfig.json", r#"{"include": ["src"], "compilerOptions": {"lib": ["es5"], "types": []}}"#),
        ("tsconfig.test.json", &named),
        ("src/n.ts", "export const n = 1;"),
    ];
    for script in [
        "TS_NODE_PROJECT=tsconfig.test.json mocha -r ts-node/register -r tsconfig-paths/register test/a.ts",
        "TSX_TSCONFIG_PATH=tsconfig.test.json mocha -r tsx/cjs test/a.ts",
        "ts-mocha --paths -p tsconfig.test.json test/a.ts",
    ] {
        passes(&project(script, "import { n } from '@/n';", "n === 1", &files));
    }
}

#[test]
fn what_is_compiled_for_es5_behaves_as_es5() {
    let config = tsconfig(json!({ "target": "es5", "outDir": "out" }));
    let (head, claim) = ("class Own extends Error {}", "new Own() instanceof Own");
    for (script, id) in [(MOCHA, "test/a.ts::a"), ("tsc && mocha out", "out/a.js::a")] {
        let sandbox = project(script, head, claim, &[("tsconfig.json", &config)]);
        sandbox.json(&[]).code(1).results(&[(id, "error")]);
    }
}

#[test]
fn ts_node_emits_what_rests_on_another_files_types() {
    let head = "import 'reflect-metadata'; import { Kind } from '../kind';
        class Row { @((..._: unknown[]) => {}) kind!: Kind }";
    let config = tsconfig(json!({ "experimentalDecorators": true, "emitDecoratorMetadata": true }));
    let files = [("tsconfig.json", &*config), ("kind.ts", "export enum Kind { A = 'a' }")];
    passes(&project(
        MOCHA,
        head,
        "Reflect.getMetadata('design:type', Row.prototype, 'kind') === String",
        &files,
    ));

    let config = tsconfig(json!({}));
    let files = [("tsconfig.json", &*config), ("kind.d.ts", "export declare const enum Kind { A = 1 }")];
    passes(&project(MOCHA, "import { Kind } from '../kind';", "Kind.A === 1", &files));
}

#[test]
fn options_that_only_ts_node_has_count() {
    let script = format!(r#"TS_NODE_COMPILER_OPTIONS='{{"useDefineForClassFields": true}}' {MOCHA}"#);
    let config = tsconfig(json!({}));
    passes(&project(
        &script,
        "class Row { size?: number }",
        "'size' in new Row()",
        &[("tsconfig.json", &config)],
    ));
}

#[test]
fn a_type_from_a_declaration_file_can_be_exported_again() {
    let files = [
        ("tsconfig.json", &*tsconfig(json!({}))),
        ("src/index.ts", "export { Size } from './sizes'; export const n = 1;"),
        ("src/sizes.d.ts", "export type Size = number;"),
    ];
    passes(&project(MOCHA, "import { n } from '../src';", "n === 1", &files));
}

#[test]
fn what_is_imported_after_a_loader_is_found_by_its_rules() {
    let test = "import test from 'node:test'; test('a', () => { (globalThis as any).greet(); });";
    let files = [
        (
            "package.json",
            r#"{"scripts": {"test": "node --import=tsx --import=left/register --test a.test.ts"}}"#,
        ),
        ("node_modules/left/register.js", "globalThis.greet = () => {};"),
        ("a.test.ts", test),
    ];
    for sandbox in on_each_node(&files) {
        sandbox.json(&[]).code(0).results(&[("a.test.ts::a", "passed")]);
    }
}

#[test]
fn a_loader_in_mochas_config_counts_though_code_was_loaded_before() {
    let config = "try { require('optional'); } catch {}
        module.exports = { 'node-option': ['import=tsx', 'import=./hook'] };";
    let files = [(".mocharc.js", config), ("hook.js", "globalThis.hooked = true;")];
    passes(&project("mocha test/a.ts", "", "'hooked' in globalThis", &files));
}
