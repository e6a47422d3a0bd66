//! Mutants of Go, compiled and vetted by the real toolchain.

use super::Mutants;
use crate::go::module;

#[test]
fn each_mutant_gets_the_verdict_of_its_plain_edit() {
    let base = r#"
        package base

        const Width = 8 >> 1

        func Sum[T int | float64](all []T) (sum T) {
        next:
            for i := 0; i < len(all); i++ {
                if all[i] == 0 {
                    continue next
                }
                twice := all[i] * 2
                sum += twice
            }
            return
        }

        func Join(a, b string) string { return a + b }

        func Either(n int) bool { return n == 1 || n == 2 }

        func Settle(n uint) uint {
            for n != 7 {
                n |= 7
            }
            return n
        }

        func Untested(n int) int { return n % 3 }
    "#;
    let test = r#"
        package app

        import ("os"; "os/exec"; "shop/base"; "testing")

        func TestSum(t *testing.T) {
            if base.Sum([]int{3, 0, 4}) != 14 || base.Width != 4 { t.Fail() }
        }
        func TestSettle(t *testing.T) {
            if len(os.Args) == 2 {
                os.Exit(int(base.Settle(0)))
            }
            child := exec.Command(os.Args[0], "-test.run=TestSettle")
            child.Env = []string{}
            if child.Run(); child.ProcessState.ExitCode() != 7 { t.Fail() }
        }
    "#;
    let elsewhere = "package base\nfunc other(n int) int { return n &^ 1 }";
    let sandbox =
        module(&[("base/base.go", base), ("base/base_windows.go", elsewhere), ("app/app_test.go", test)]);
    Mutants::judge(&sandbox, &[]).are(&[
        ("8 << 1", "Killed"),
        ("all[i] / 2", "Killed"),
        ("break next", "Killed"),
        ("false && all[i] == 0", "Survived"),
        ("a - b", "CompileError"),
        ("n == 1 && n == 2", "CompileError"),
        ("n &= 7", "Timeout"),
        ("n * 3", "NoCoverage"),
        ("n & 1", "Ignored"),
    ]);

    sandbox.edit("base/base.go", "n % 3", "n % missing");
    sandbox.muster(&["mutate"]).code(1).says("undefined: missing").omits("muster_");
}

#[test]
fn tests_that_need_or_disturb_each_other_kill_nothing_by_that() {
    let source = "package shop\nfunc Cost(n int) int { _ = n * 3; return n + 2 }";
    let needy = r#"
        package shop

        import "testing"

        var cost int

        func TestFills(t *testing.T) { cost = Cost(5) }
        func TestReads(t *testing.T) { if cost != 7 { t.Fail() } }
    "#;
    let sandbox = module(&[("shop.go", source), ("shop_test.go", needy)]);
    Mutants::judge(&sandbox, &[]).are(&[("n - 2", "Killed"), ("n / 3", "Survived")]);

    let jealous = r#"
        package shop

        import "testing"

        var calls int

        func once(t *testing.T) { if calls++; calls > 1 || Cost(5) != 7 { t.Fail() } }
        func TestA(t *testing.T) { once(t) }
        func TestB(t *testing.T) { once(t) }
        func TestC(t *testing.T) { once(t) }
    "#;
    sandbox.write("shop_test.go", jealous);
    let mutants = Mutants::judge(&sandbox, &[]).are(&[("n - 2", "Killed")]);
    assert_ne!(mutants.get("n / 3")["status"], "Killed");
}

#[test]
fn a_test_is_not_run_for_a_condition_that_it_never_turned() {
    let source =
        "package shop\nfunc Cap(n int) int { if n > 9 { return 9 }; if n < 0 { return 0 }; return n }";
    let test = r#"
        package shop

        import ("os"; "testing")

        func TestLow(t *testing.T) {
            log, _ := os.OpenFile("runs", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
            log.WriteString("x")
            Cap(1)
        }
        func TestBoth(t *testing.T) { if Cap(1) != 1 || Cap(12) != 9 || Cap(2) != 2 { t.Fail() } }
    "#;
    let sandbox = module(&[("shop.go", source), ("shop_test.go", test)]);
    sandbox.write("muster.toml", "[mutate]\nexclude-mutators = [\"ReturnValue\", \"EqualityOperator\"]");
    let mutants = Mutants::judge(&sandbox, &[]).are(&[
        ("false && n > 9", "Killed"),
        ("true || n > 9", "Killed"),
        ("false && n < 0", "Survived"),
    ]);
    assert_eq!(mutants.get("false && n < 0")["coveredBy"].as_array().unwrap().len(), 2);

    sandbox.edit(
        "shop.go",
        "if n > 9 { return 9 }; if n < 0 { return 0 }; return n",
        "for n < 0 {}; return n",
    );
    sandbox.edit("shop_test.go", "Cap(12) != 9", "Cap(9) != 9");
    sandbox.write("runs", "");
    Mutants::judge(&sandbox, &[]).are(&[("false && n < 0", "Survived")]);
    assert_eq!(sandbox.read("runs"), "x", "only the baseline ran it");
}
