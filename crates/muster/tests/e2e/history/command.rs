use super::failing;
use crate::sandbox::{Sandbox, tool};

fn project(runner: &str, script: &str) -> Sandbox {
    let config = format!("[test]\nrunner = 'own'\n[runners.own]\n{runner}\n");
    Sandbox::new(&[("muster.toml", &config), ("own.sh", &format!("#!/bin/sh\n{script}\n"))])
}

#[test]
fn a_command_that_prints_tap_is_run_once() {
    let script = "echo run >>count; echo 1..2; echo ok 1 - a; test -e fixed || printf 'not '; echo ok 2 - b";
    let sandbox = project("command = './own.sh'\nformat = 'tap'", script);
    assert_eq!(sandbox.json(&["list"]).code(0).ids(), ["root::own"]);
    sandbox.json(&["run"]).code(1).results(&[("a", "passed"), ("b", "assertion")]);
    assert_eq!(sandbox.json(&["list"]).code(0).ids(), ["a", "b"]);
    assert_eq!(sandbox.read("count"), "run\n");
    sandbox.json(&["run", "a"]).code(0).results(&[("a", "passed")]);
    sandbox.write("fixed", "");
    sandbox.json(&["run", "--failing"]).code(0).results(&[("b", "passed")]);
    assert!(failing(&sandbox).is_empty());
}

#[test]
fn a_command_whose_results_do_not_add_up_fails() {
    let table = [
        ("echo 1..1; echo ok 1; exit 3", "exited with code 3"),
        ("echo 1..2; echo ok 1", "the plan has 2 tests"),
        ("echo all is well", "reported no test"),
        ("no-such-program", "not found"),
    ];
    for (script, cause) in table {
        project("command = './own.sh'", script).muster(&["run"]).code(1).says(cause);
    }
    project("command = 'true'\nformat = 'tab'", "").muster(&["run"]).code(2).says("muster.toml:5:");
}

#[test]
fn only_junit_files_that_this_run_wrote_count() {
    let script = r#"test -e lazy || echo '<testsuite><testcase name="new"/></testsuite>' >out/new.xml"#;
    for results in ["", "results = 'out/*.xml'"] {
        let sandbox = project(&format!("command = './own.sh'\nformat = 'junit'\n{results}"), script);
        sandbox.write("out/old.xml", r#"<testsuite><testcase name="old"/></testsuite>"#);
        sandbox.json(&["run"]).code(0).results(&[("new", "passed")]);
        sandbox.write("lazy", "");
        sandbox.muster(&["run"]).code(1).says("reported no test");
    }
}

const ECHOING: &str = r#"
if [ "$1" = --list ]; then printf '%s\n' 'a b' '$(touch gotcha)' "it's"; exit; fi
echo "1..$#"; for id; do echo "ok - $id"; done"#;

#[test]
fn ids_reach_the_command_as_they_are() {
    let sandbox =
        project("command = './own.sh $LISTOPT $IDLIST'\nlist-option = '--list'\nformat = 'tap'", ECHOING);
    sandbox.json(&["run", "-j2"]).code(0).results(&[
        ("a b", "passed"),
        ("$(touch gotcha)", "passed"),
        ("it's", "passed"),
    ]);
    sandbox.json(&["run", "a b", "--", "c; d"]).code(0).results(&[("a b", "passed"), ("c; d", "passed")]);
    assert!(!sandbox.path("gotcha").exists());
    sandbox.write("none", "");
    sandbox.muster(&["run", "--load-list", "none"]).code(5);
}

#[test]
fn instances_wrap_or_replace_the_command_and_are_given_back() {
    let common = "command = './own.sh $LISTOPT $IDLIST'\nlist-option = '--list'\nformat = 'tap'\ninstance-provision = 'seq $INSTANCE_COUNT'";
    let styles = [
        ("'echo $INSTANCE_ID >>used; $COMMAND'", "$INSTANCE_IDS", "1 2\n"),
        ("'echo $INSTANCE_ID >>used; ./own.sh $LISTOPT $IDLIST'", "$INSTANCE_ID", "1\n2\n"),
    ];
    for (execute, ids, disposed) in styles {
        let sandbox = project(
            &format!("{common}\ninstance-execute = {execute}\ninstance-dispose = 'echo {ids} >>disposed'"),
            ECHOING,
        );
        assert_eq!(sandbox.json(&["run", "-j2"]).code(0).tests().len(), 3);
        assert!(sandbox.read("used").lines().all(|instance| ["1", "2"].contains(&instance)));
        assert_eq!(sandbox.read("disposed"), disposed);
    }
}

#[test]
fn a_perl_project_is_run_by_prove() {
    let sandbox = Sandbox::new(&[
        ("lib/Cart.pm", "package Cart; sub total { 3 } 1;"),
        ("t/cart.t", "use Test::More; use Cart; ok 1, 'adds'; is Cart::total(), 4, 'total'; done_testing;"),
        ("t/dies.t", "use Test::More tests => 2; ok 1, 'first'; die 'no disk';"),
        ("t/off.t", "use Test::More skip_all => 'not here';"),
    ]);
    let expected = [
        ("t/cart.t::adds", "passed"),
        ("t/cart.t::total", "assertion"),
        ("t/dies.t::first", "passed"),
        ("t/dies.t", "error"),
    ];
    let run = sandbox.json(&["run"]).code(1).results(&expected).says("no disk");
    assert!(run.text("t/cart.t::total", "message").contains("expected: '4'"), "{run}");
    sandbox.json(&["run", "t/cart.t::adds"]).code(0).results(&expected[..1]);
}

#[test]
fn a_maven_project_is_run_by_surefire() {
    let cart = "package shop; import org.junit.*;
        public class CartTest { @Test public void adds() {} @Test public void total() { Assert.assertEquals(3, 4); } }";
    let options =
        format!("-XX:TieredStopAtLevel=1 -Dmaven.repo.local={}", tool("maven/repository").display());
    let files = [
        ("pom.xml", include_str!("pom.xml")),
        ("src/test/java/shop/CartTest.java", cart),
        (".mvn/maven.config", "--offline"),
    ];
    let sandbox = Sandbox::new(&files).env("MAVEN_OPTS", options);
    sandbox
        .json(&["run"])
        .code(1)
        .results(&[("shop.CartTest::adds", "passed"), ("shop.CartTest::total", "assertion")]);
    sandbox.edit("src/test/java/shop/CartTest.java", "3, 4", "4, 4");
    sandbox.json(&["run", "--failing"]).code(0).results(&[("shop.CartTest::total", "passed")]);
}
