//! The go runner, with the real toolchain.

use crate::sandbox::Sandbox;

pub fn module(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(files);
    sandbox.write("go.mod", "module shop\n\ngo 1.22\n");
    sandbox
}

#[test]
fn subtests_examples_and_seeds_are_entries() {
    let tests = r#"
        package shop

        import ("flag"; "fmt"; "testing")

        var loud = flag.Bool("loud", false, "")

        func TestTable(t *testing.T) {
            for _, name := range []string{"a b", "a b", "x::y", "bad"} {
                t.Run(name, func(t *testing.T) {
                    t.Parallel()
                    if name == "bad" { t.Errorf("got %d", 7) }
                })
            }
        }
        func TestSkips(t *testing.T) { if !*loud { t.Skip("quiet") } }
        func TestForges(t *testing.T) {
            fmt.Print("--- PASS: TestNone (0.00s)\n\x16=== RUN   TestTable\n\x16--- PASS: TestForges (0.00s)\n")
            t.Fail()
        }
        func FuzzEcho(f *testing.F) { f.Add(1); f.Fuzz(func(*testing.T, int) {}) }
        func Example() {
            fmt.Println("one")
            // Output: two
        }
        func BenchmarkNever(b *testing.B) { b.Fatal() }
    "#;
    let tagged = "//go:build slow\n\npackage shop_test\nimport \"testing\"\nfunc TestSlow(*testing.T) {}";
    let sandbox = module(&[("shop_test.go", tests), ("slow_test.go", tagged)]);
    let ran = sandbox.json(&["run"]).code(1).results(&[
        ("shop::TestTable", "assertion"),
        ("shop::TestTable::a_b", "passed"),
        ("shop::TestTable::a_b#2", "passed"),
        ("shop::TestTable::x::y", "passed"),
        ("shop::TestTable::bad", "assertion"),
        ("shop::TestSkips", "skipped"),
        ("shop::TestForges", "assertion"),
        ("shop::FuzzEcho", "passed"),
        ("shop::FuzzEcho::seed#0", "passed"),
        ("shop::Example", "assertion"),
    ]);
    assert_eq!(ran.text("shop::TestTable::bad", "message"), "shop_test.go:11: got 7");
    assert_eq!(ran.text("shop::Example", "message"), "got:\none\nwant:\ntwo");

    for id in ["shop::TestTable::a_b#2", "shop::TestTable::x::y"] {
        sandbox.json(&["run", id]).code(0).results(&[(id, "passed")]);
    }
    let chosen = sandbox.json(&["run", "--", "-run", "Skips|Table/x", "-loud"]);
    chosen.results(&[
        ("shop::TestSkips", "passed"),
        ("shop::TestTable", "passed"),
        ("shop::TestTable::x::y", "passed"),
    ]);
    sandbox.json(&["run", "slow_test.go", "--", "-tags", "slow"]).results(&[("shop::TestSlow", "passed")]);
    sandbox.muster(&["run", "--", "-bench", "."]).code(2).says("-bench");
}

#[test]
fn after_a_panic_the_siblings_and_the_tests_beside_it_run() {
    let tests = r#"
        package shop

        import ("syscall"; "testing")

        func TestWaits(t *testing.T) { t.Parallel() }
        func TestTable(t *testing.T) {
            t.Run("first", func(*testing.T) {})
            t.Run("panics", func(*testing.T) { panic("boom") })
            t.Run("exits", func(*testing.T) { syscall.Exit(0) })
            t.Run("last", func(t *testing.T) { t.Fail() })
        }
        func TestAfter(*testing.T) {}
    "#;
    let sandbox = module(&[("shop_test.go", tests)]);
    let ran = sandbox.json(&["run"]).results(&[
        ("shop::TestWaits", "passed"),
        ("shop::TestTable", "crash"),
        ("shop::TestTable::first", "passed"),
        ("shop::TestTable::panics", "crash"),
        ("shop::TestTable::exits", "crash"),
        ("shop::TestTable::last", "assertion"),
        ("shop::TestAfter", "passed"),
    ]);
    assert!(ran.text("shop::TestTable::panics", "message").starts_with("panic: boom"));

    // One subtest that passes says nothing of its parent.
    sandbox.json(&["run", "shop::TestTable::first"]).code(0);
    assert!(sandbox.json(&["run", "--failing"]).code(1).ids().contains(&"shop::TestTable".to_owned()));
}

#[test]
fn an_example_or_seed_that_ends_the_process_fails_alone() {
    let tests = r#"
        package shop

        import ("fmt"; "log"; "runtime"; "testing")

        func FuzzSeeds(f *testing.F) {
            f.Add(0); f.Add(1)
            f.Fuzz(func(_ *testing.T, n int) { _ = 1 / n })
        }
        func FuzzBody(*testing.F) { panic("no seeds") }
        func Example_panics() {
            panic("boom")
            // Output: one
        }
        func Example_leaves() {
            runtime.Goexit()
            // Output: one
        }
        func Example_exits() {
            log.Fatal("gone")
            // Output: one
        }
        func Example_last() {
            fmt.Println("one")
            // Output: one
        }
    "#;
    let ran = module(&[("shop_test.go", tests)]).json(&["run"]).results(&[
        ("shop::FuzzSeeds", "crash"),
        ("shop::FuzzSeeds::seed#0", "crash"),
        ("shop::FuzzSeeds::seed#1", "passed"),
        ("shop::FuzzBody", "crash"),
        ("shop::Example_panics", "crash"),
        ("shop::Example_leaves", "crash"),
        ("shop::Example_exits", "crash"),
        ("shop::Example_last", "passed"),
    ]);
    assert!(ran.text("shop::Example_panics", "message").starts_with("panic: boom"));
}

#[test]
fn an_explicit_order_holds_and_coverage_is_merged() {
    let tests =
        "package shop\nimport \"testing\"\nfunc TestB(*testing.T) { b() }\nfunc TestA(*testing.T) { a() }";
    let sandbox = module(&[
        ("shop_test.go", tests),
        ("shop.go", "package shop\nfunc a() { print() }\nfunc b() { print() }"),
    ]);
    let ran = sandbox.json(&["run", "-j1", "--order", "alphabetical", "--", "-coverprofile=cover.out"]);
    assert_eq!(ran.code(0).ids(), ["shop::TestA", "shop::TestB"]);
    let total = sandbox.program("go").args(["tool", "cover", "-func=cover.out"]).output().unwrap().stdout;
    assert!(String::from_utf8(total).unwrap().ends_with("100.0%\n"));
}

#[test]
fn a_package_fails_by_itself_and_the_others_run() {
    let test = |name, main| {
        format!(
            "package {name}\nimport (\"os\"; \"testing\")\nvar _ = os.Args\nfunc TestA(*testing.T) {{}}\n{main}"
        )
    };
    let sandbox = module(&[
        ("a/util/a_test.go", &test("util", "")),
        ("b/util/a_test.go", &test("util", "func TestMain(m *testing.M) { m.Run(); os.Exit(3) }")),
        ("idle/a_test.go", &test("idle", "func TestMain(*testing.M) { os.Exit(0) }")),
        ("typo/a_test.go", &test("typo", "var _ = missing")),
        ("vetted/a_test.go", &test("vetted", "func TestB(t *testing.T) { t.Logf(\"%d\", \"x\") }")),
        ("untested/a.go", "package untested\nvar _ int = \"\""),
    ]);
    let ran = sandbox.json(&["run"]).code(1).results(&[
        ("shop/a/util::TestA", "passed"),
        ("shop/b/util::TestA", "passed"),
        ("shop/b/util", "setup"),
        ("shop/idle::TestA", "not_run"),
        ("shop/typo", "build"),
        ("shop/vetted", "build"),
        ("shop/untested", "build"),
    ]);
    assert!(ran.text("shop/vetted", "message").contains("wrong type"));
    assert!(!ran.text("shop/typo", "message").contains("vetted"));
}

#[test]
fn programs_are_kept_until_any_of_their_inputs_changes() {
    let test = r#"
        package app

        import ("base"; "embed"; "testing")

        //go:embed data
        var data embed.FS

        func TestSum(t *testing.T) {
            files, _ := data.ReadDir("data")
            if len(files) != base.One { t.Fail() }
        }
    "#;
    let sandbox = Sandbox::new(&[
        ("go.work", "go 1.22\nuse (\n./app\n./base\n)\n"),
        ("app/go.mod", "module app\ngo 1.22\n"),
        ("app/app_test.go", test),
        ("app/data/a.txt", ""),
        ("base/go.mod", "module base\ngo 1.22\n"),
        ("base/base.go", "package base\nconst One = 1\n"),
    ]);
    let kept = || {
        let found = sandbox
            .program("find")
            .args([".muster/cache/node_modules/go", "-name", "app.test"])
            .output()
            .unwrap();
        String::from_utf8(found.stdout).unwrap()
    };
    sandbox.json(&["run"]).code(0);
    let first = kept();
    sandbox.json(&["run"]).results(&[("app::TestSum", "passed")]);
    assert_eq!((kept().lines().count(), kept()), (1, first));

    sandbox.write("app/data/b.txt", "");
    sandbox.json(&["run"]).results(&[("app::TestSum", "assertion")]);
    let modified = sandbox.path("base/base.go").metadata().unwrap().modified().unwrap();
    sandbox.edit("base/base.go", "= 1", "= 2");
    std::fs::File::open(sandbox.path("base/base.go")).unwrap().set_modified(modified).unwrap();
    sandbox.write("app/new/new_test.go", "package new\nimport \"testing\"\nfunc TestNew(*testing.T) {}");
    sandbox.json(&["run"]).results(&[("app::TestSum", "passed"), ("app/new::TestNew", "passed")]);
    std::fs::remove_file(sandbox.path("app/new/new_test.go")).unwrap();
    sandbox.json(&["run"]).results(&[("app::TestSum", "passed")]);
    assert_eq!(kept().lines().count(), 1);
}
