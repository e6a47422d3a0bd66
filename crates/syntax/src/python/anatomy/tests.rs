use super::*;

fn of(source: &str) -> Anatomy {
    Python.dissect("a.py", source).unwrap()
}

/// The keys of the parts whose digests differ; the top level is `""`.
fn changed(before: &str, after: &str) -> Vec<String> {
    let pairs = of(before).parts.into_iter().zip(of(after).parts);
    pairs.filter(|(a, b)| a.digest != b.digest).map(|(part, _)| part.key).collect()
}

#[test]
fn formatting_and_plain_comments_change_nothing() {
    let before = "from a import b\r\ndef f(x):\r\n  y = b('s', [1]); return x+y\r\n";
    let after = "from a import (\n    b,\n)\n\n\ndef f(\n    x,\n):\n    # Why.\n    y = b(\"s\", [1,],)\n    return (x +\n        y)\n";
    assert_eq!(of(before).essence(), of(after).essence());
}

#[test]
fn what_looks_like_formatting_but_is_none_counts() {
    let pairs = [
        ("x = a[1]", "x = a[1,]"),
        ("x = (a)", "x = (a,)"),
        ("(a) = b", "(a,) = b"),
        ("x = (a + b) * c", "x = a + b * c"),
        ("x = 'a'", "x = b'a'"),
        ("x = f'{a}'", "x = f'{a }'"),
        ("if a:\n  b\nc", "if a:\n  b\n  c"),
        ("x = 1", "x = 1  # type: ignore"),
    ];
    for (a, b) in pairs {
        assert_ne!(of(a).essence(), of(b).essence(), "{b}");
    }
}

#[test]
fn a_change_lands_on_its_function_unless_it_shows_without_a_call() {
    let source =
        "n = 1\ndef f(a=2):\n  '3'\n  def g(): return 4\nclass C:\n  k = 5\n  def m(self): return 6\n";
    for (old, key) in [("1", ""), ("2", ""), ("3", ""), ("4", "f"), ("5", ""), ("6", "C.m")] {
        assert_eq!(changed(source, &source.replace(old, "9")), [key]);
    }
    assert_eq!(changed(source, &source.replace("return 6", "yield 6")), ["", "C.m"]);
}

#[test]
fn caches_are_marked() {
    let anatomy =
        of("@cache\ndef a(): pass\ndef b(): memo[1] = 2\n@pytest.mark.slow\ndef c(): x = 1\nd = memo(c)\n");
    let marks: Vec<_> =
        anatomy.parts[1..].iter().map(|part| (&*part.name, part.wrapped, part.keeps)).collect();
    assert_eq!(marks, [("a", true, false), ("b", false, true), ("c", false, false), ("d", true, false)]);
}

#[test]
fn imports_lead_to_every_file_that_they_may_mean() {
    let files = [
        "src/p/__init__.py",
        "src/p/a.py",
        "src/p/json.py",
        "src/p/q/b.py",
        "src/p/q/c.py",
        "t/conftest.py",
        "t/near.py",
    ]
    .map(String::from);
    let linker = Python.linker(Layout { root: "/".into(), files: &files, projects: &[] });
    let links = |path, source| {
        let mut files = linker.links(path, &of(source)).files;
        tidy(&mut files);
        files
    };
    assert_eq!(
        links("t/test_a.py", "import json, near\nfrom p import a"),
        ["src/p/__init__.py", "src/p/a.py", "t/conftest.py", "t/near.py"]
    );
    assert_eq!(
        links("src/p/q/b.py", "from .. import a\nfrom .c import x"),
        ["src/p/__init__.py", "src/p/a.py", "src/p/q/c.py"]
    );
    assert_eq!(links("x.py", "pytest.importorskip('near'); print('p')"), ["t/near.py"]);
    assert_eq!(linker.preloads("t/").files, ["t/conftest.py"]);
    assert_eq!(links("x.py", "patch('p.q.b.f')"), ["src/p/__init__.py", "src/p/q/b.py"]);
}
