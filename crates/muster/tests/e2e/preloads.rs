//! `--since` selects the tests that reach a change only through what their framework loads for them.

use crate::sandbox::{Sandbox, tool};

/// Gives the test files that a change to `shop.*` selects, once `files` have joined the project.
fn selected(project: Sandbox, changed: &str, files: &[(&str, &str)]) -> Vec<String> {
    project.write(".gitignore", "node_modules\n.venv\n");
    files.iter().for_each(|(path, text)| project.write(path, text));
    project.commit();
    project.edit(changed, "1", "2");
    let ids = project.json(&["affected", "--since", "HEAD"]).code(0).ids();
    let mut files: Vec<_> = ids.iter().map(|id| id.split("::").next().unwrap().to_owned()).collect();
    files.sort();
    files
}

#[test]
fn pytests_plug_ins_count_for_every_test() {
    let with = |files: &[(&str, &str)]| {
        let project = Sandbox::new(&[
            ("shop.py", "RATE = 1\n"),
            ("fixtures.py", "import shop\n"),
            ("test_a.py", "import shop\ndef test_a(): pass\n"),
            ("test_b.py", "def test_b(): pass\n"),
        ]);
        project.link(".venv", tool("python/plain"));
        selected(project, "shop.py", files)
    };
    assert_eq!(with(&[]), ["test_a.py"]);
    for file in [
        ("conftest.py", "pytest_plugins = [\n    'fixtures',\n]\n"),
        ("pytest.ini", "[pytest]\npythonpath = .\naddopts = -p no:warnings -p fixtures\n"),
        ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\naddopts = ['-p', 'fixtures']\n"),
        ("pyproject.toml", "[project.entry-points.pytest11]\nshop = 'fixtures'\n"),
        ("pytest.ini", "[pytest]\nDJANGO_SETTINGS_MODULE = settings\n"),
    ] {
        assert_eq!(with(&[file]), ["test_a.py", "test_b.py"], "{file:?}");
    }
}

#[test]
fn set_up_files_and_components_count_in_javascript() {
    let with = |script: &str, packages: &str, files: &[(&str, &str)]| {
        let it = if script.contains("node ") { "const { it } = require('node:test');" } else { "" };
        let project = Sandbox::new(&[
            ("package.json", &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#)),
            ("shop.js", "exports.rate = 1;"),
            ("prepare.js", "require('./shop.js');"),
            ("a.test.js", &format!("{it} require('./shop.js'); it('a', () => {{}});")),
            ("b.test.js", &format!("{it} it('b', () => {{}});")),
        ]);
        project.link("node_modules", tool(packages).join("node_modules"));
        selected(project, "shop.js", files)
    };
    let (mocha, jest, vitest) = ("node/old", "frameworks/jest29", "frameworks/vitest3");
    assert_eq!(with("mocha *.test.js", mocha, &[]), ["a.test.js"]);
    let vitest_config = "export default { test: { globals: true, setupFiles: ['prepare.js'] } };";
    let component = "function later() { return require('./cart.vue'); }\nit('b', () => {});";
    let cases: [(_, _, &[_]); 7] = [
        ("node --require ./prepare --test", mocha, &[]),
        ("mocha *.test.js", mocha, &[(".mocharc.yml", "require:\n  - prepare.js\n")]),
        ("mocha *.test.js", mocha, &[("hooks.test.js", "require('./shop.js');\nbeforeEach(() => {});")]),
        ("mocha *.test.js", mocha, &[("b.test.js", component), ("cart.vue", "")]),
        ("jest", jest, &[("jest.config.js", "exports.setupFiles = ['<rootDir>/prepare'];")]),
        ("jest", jest, &[("__mocks__/chalk.js", "require('../shop.js');")]),
        ("vitest run", vitest, &[("vitest.config.mjs", vitest_config)]),
    ];
    for (script, packages, files) in cases {
        assert_eq!(with(script, packages, files), ["a.test.js", "b.test.js"], "{script} {files:?}");
    }
}
