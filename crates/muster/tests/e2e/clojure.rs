//! clojure.test on a real JVM.

use crate::polylith::workspace;
use crate::sandbox::Sandbox;

#[test]
fn a_plain_project_runs_with_its_libraries() {
    let sandbox = Sandbox::new(&[
        (
            "deps.edn",
            r#"{:deps {my/lib {:local/root "vendor/lib"}} :aliases {:test {:extra-paths ["test"]}}}"#,
        ),
        ("vendor/lib/deps.edn", r#"{:deps {org.clojure/data.json {:mvn/version "2.5.1"}}}"#),
        (
            "test/shop/queue_test.clj",
            r#"
            (ns shop.queue-test (:require [clojure.test :refer :all] [clojure.data.json :as json]))
            (def ^:dynamic *ready* false)
            (use-fixtures :once #(binding [*ready* true] (%)))
            (deftest é-passes (println "only here") (is *ready*) (is (= "[1]" (json/write-str [1]))))
            (deftest fails (println "a clue") (testing "sums" (is (= 1 2))))
            (deftest throws (/ 1 0))
            (deftest exits (System/exit 0))
            (defmacro generate [] `(deftest ~(with-meta 'made {:slow true}) (is *ready*)))
            (generate)"#,
        ),
        ("test/shop/broken_test.clj", "(ns shop.broken-test (:require shop.missing))"),
        (
            "test/shop/fixture_test.clj",
            "
            (ns shop.fixture-test (:require [clojure.test :refer :all]))
            (use-fixtures :once (fn [run] (run) (is false)))
            (deftest fine)",
        ),
    ]);
    let ran = sandbox.json(&["run"]).code(1).results(&[
        ("shop.broken-test", "error"),
        ("shop.fixture-test::fine", "passed"),
        ("shop.fixture-test", "setup"),
        ("shop.queue-test::é-passes", "passed"),
        ("shop.queue-test::fails", "assertion"),
        ("shop.queue-test::throws", "error"),
        ("shop.queue-test::exits", "crash"),
        ("shop.queue-test::made", "passed"),
    ]);
    assert_eq!(ran.text("shop.queue-test::fails", "output"), "a clue\n");
    assert!(ran.text("shop.queue-test::fails", "message").contains("(not (= 1 2))"), "{ran}");
    sandbox
        .json(&["run", "test/shop/queue_test.clj", "--tag", "slow"])
        .code(0)
        .results(&[("shop.queue-test::made", "passed")]);
}

const HOOKS: &str = r#"
    (ns se.shop.helper.hooks)
    (defonce state (atom 0))
    (defn- log [& words] (spit "log" (str (apply str (interpose " " words)) "\n") :append true))
    (defn up [project] (log "up" project (swap! state inc) (.pid (java.lang.ProcessHandle/current))))
    (defn down [project] (log "down" project))
    (defn fail [_] (throw (Exception. "no database")))"#;

#[test]
fn projects_are_set_up_in_turn_and_kept_apart() {
    let sandbox = workspace(
        ":test {:setup-fn se.shop.helper.hooks/up :teardown-fn se.shop.helper.hooks/down}
         :test-configs {:broken {:setup-fn se.shop.helper.hooks/fail}}",
    );
    sandbox.write("components/helper/src/se/shop/helper/hooks.clj", HOOKS);
    sandbox.edit("components/user/test/se/shop/user/interface_test.clj", "(is true)", "(is false)");
    let jvms = |args: &[&str]| {
        sandbox.write("log", "");
        assert_eq!(
            sandbox.json(&[&["test", "brick:user"], args].concat()).code(1).document()["counts"]["failed"],
            2
        );
        let log = sandbox.read("log");
        let lines: Vec<Vec<_>> = log.lines().map(|line| line.split(' ').collect()).collect();
        assert!(
            lines.len() == 4
                && lines.chunks(2).all(|pair| pair[0][2] == "1" && pair[1] == ["down", pair[0][1]]),
            "{log}"
        );
        if lines[0][3] == lines[2][3] { 1 } else { 2 }
    };
    assert_eq!(jvms(&["-j1"]), 1);
    sandbox.write("muster.toml", "test.jvm = 'external'");
    assert_eq!(jvms(&["-j2"]), 2);

    sandbox.write("log", "");
    let ran = sandbox.json(&["test", "brick:user", "project:cl", "with:broken"]).code(1).says("no database");
    assert_eq!((ran.test("cl::clojure")["kind"].as_str(), &*sandbox.read("log")), (Some("setup"), ""));
}

#[test]
fn a_named_runner_is_called_through_polyliths_protocols() {
    let sandbox =
        workspace(":test {:create-test-runner [my.runner/inside my.runner/outside my.missing/create]}");
    sandbox.muster(&["test", ":all-bricks", "project:cl"]).code(1).says("no :poly alias");
    sandbox.edit("deps.edn", ":dev", r#":poly {:extra-paths ["tools"]} :dev"#);
    sandbox.write(
        "tools/polylith/clj/core/test_runner_contract/interface.clj",
        "
        (ns polylith.clj.core.test-runner-contract.interface)
        (defprotocol TestRunner
          (test-runner-name [r]) (test-sources-present? [r]) (tests-present? [r o]) (run-tests [r o]))
        (defprotocol ExternalTestRunner (external-process-namespace [r]))",
    );
    sandbox.write(
        "tools/my/runner.clj",
        r#"
        (ns my.runner (:require [polylith.clj.core.test-runner-contract.interface :as contract]))
        (defn- runner [process run]
          (reify contract/TestRunner
            (test-runner-name [_] "mine") (test-sources-present? [_] true) (tests-present? [_ _] true)
            (run-tests [_ options] (run options))
            contract/ExternalTestRunner (external-process-namespace [_] process)))
        (defn inside [{:keys [project]}]
          (runner nil #(spit "log" [(:bricks-to-test project)
                                    ((:eval-in-project %) '(do (require 'se.shop.db.interface) {:n [1]}))])))
        (defn outside [_]
          (runner 'my.main #(throw (Exception. (str "ran " (:process-ns %) (contains? % :class-loader))))))"#,
    );
    let expected =
        [("my.runner/inside", "passed"), ("my.runner/outside", "error"), ("my.missing/create", "setup")];
    let ran = sandbox.json(&["test", ":all-bricks", "project:cl", "brick:db"]).code(1).results(&expected);
    ran.says("ran my.mainfalse").says("my.missing/create is not on the classpath of the :poly alias");
    assert_eq!(sandbox.read("log"), r#"[["db"] {:n [1]}]"#);
}

#[test]
fn an_old_library_in_mavens_layout_runs_once() {
    let sandbox = Sandbox::new(&[
        ("deps.edn", r#"{:deps {org.clojure/clojure {:mvn/version "1.8.0"}} :paths ["src/main/clojure"]}"#),
        ("pom.xml", "<project/>"),
        ("src/test/clojure/shop_test.clj", "(ns shop-test (:use clojure.test))\n(deftest a (is (= 1 2)))"),
    ]);
    sandbox.json(&["run"]).code(1).results(&[("shop-test::a", "assertion")]).says("(not (= 1 2))");
}

#[test]
fn tests_that_only_clojurescript_can_run_are_named() {
    let sandbox = Sandbox::new(&[("deps.edn", "{}"), ("test/shop_test.cljs", "(ns shop-test)")]);
    sandbox.muster(&["run"]).code(3).says("ClojureScript");
}
