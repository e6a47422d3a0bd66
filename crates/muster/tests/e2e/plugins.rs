//! Runners that users write.

use crate::sandbox::{Sandbox, repository};

const EXAMPLE: &str = include_str!("../../../../examples/plugin/runner.py");

#[test]
fn the_example_passes_the_check_and_runs() {
    let sandbox = Sandbox::new(&[]);
    for file in ["muster.toml", "runner.py", "checks/adds.sh", "checks/sorts.sh"] {
        sandbox
            .write(file, &std::fs::read_to_string(repository().join("examples/plugin").join(file)).unwrap());
    }
    sandbox.muster(&["plugin", "check", "checks"]).code(0).says("shell checks");
    sandbox.json(&["run"]).code(0).results(&[("checks/adds.sh", "passed"), ("checks/sorts.sh", "passed")]);

    sandbox.edit("runner.py", r#"test not in request["skip"]"#, "True");
    sandbox.edit("runner.py", r#"send(type="start", id=test)"#, "");
    let ran = sandbox.muster(&["plugin", "check", "--", "python3", "runner.py"]).code(1);
    ran.says("`checks/adds.sh` ran unasked").says("`checks/sorts.sh` passed without a `start`");
}

#[test]
fn a_plug_in_is_told_where_it_is_and_what_changed() {
    let settings = "
        runners.own.plugin = ['python3', 'runner.py']
        test = { runner = 'own', options.a = 1 }
        projects.api = { root = 'api', test.options.b = 2 }
        snippets.more.options.c = 3";
    let spy =
        EXAMPLE.replace("    root = ", "    Path('../hello').write_text(json.dumps(hello))\n    root = ");
    let sandbox = Sandbox::new(&[("muster.toml", settings), ("runner.py", &spy), (".gitignore", "hello")]);
    sandbox.commit();
    sandbox.write("api/checks/new.sh", "true");
    sandbox
        .json(&["run", "--since", "HEAD", "--with", "more", "-v"])
        .code(0)
        .results(&[("api/checks/new.sh", "passed")]);
    let hello: serde_json::Value = serde_json::from_str(&sandbox.read("hello")).unwrap();
    assert_eq!(hello["settings"]["options"], serde_json::json!({"a": 1, "b": 2, "c": 3}));
    assert_eq!(hello["changes"]["files"], serde_json::json!(["api/checks/new.sh"]));
    assert_eq!((hello["project"]["name"].as_str(), hello["verbosity"].as_i64()), (Some("api"), Some(1)));
}

#[test]
fn a_faulty_plug_in_fails_only_its_own_project() {
    let settings = r#"
        runners.good.plugin = ['python3', 'runner.py']
        runners.quits.plugin = ['true']
        runners.babbles.plugin = ['bash', '-c', 'echo nonsense >&$MUSTER_FD; sleep 1000']
        runners.hangs.plugin = ['sleep', '1000']
        projects.a = { root = '.', test.runner = 'good' }
        projects.b = { root = '.', test.runner = ['quits', 'babbles'] }
        projects.c = { root = '.', test = { runner = 'hangs', test-timeout = '1ms' } }"#;
    let sandbox =
        Sandbox::new(&[("muster.toml", settings), ("runner.py", EXAMPLE), ("checks/ok.sh", "true")]);
    let expected =
        [("checks/ok.sh", "passed"), ("b::quits", "crash"), ("b::babbles", "crash"), ("c::hangs", "timeout")];
    sandbox.json(&["run"]).code(1).results(&expected).says("nonsense");
}
