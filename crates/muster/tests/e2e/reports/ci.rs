use super::*;

fn on_github(files: &[(&str, &str)]) -> Sandbox {
    let shop = Sandbox::new(files);
    let (checkout, summary) = (shop.root().parent().unwrap().to_owned(), shop.path("summary.md"));
    shop.env("GITHUB_ACTIONS", "true").env("GITHUB_WORKSPACE", checkout).env("GITHUB_STEP_SUMMARY", summary)
}

/// The lines that GitHub's runner would obey.
fn commands(log: &str) -> Vec<&str> {
    log.lines().filter(|line| line.trim_start().starts_with("::") || line.contains("##[")).collect()
}

#[test]
fn github_gets_a_group_an_annotation_and_a_summary_and_tests_can_forge_none() {
    let script =
        "console.log('::error::forged ##[error]forged');\nthrow new Error('100% no\\n::warning::forged');\n";
    let shop = on_github(&[("t/a.js", script), ("summary.md", "earlier step\n")]);
    let ran = shop.muster(&["run", "--runner", "script", "t"]).code(1);
    let [group, end, error] = commands(&ran.stdout)[..] else { panic!("{ran}") };
    assert!(group.starts_with("::group::FAIL  t/a.js") && end == "::endgroup::", "{ran}");
    assert!(error.starts_with("::error file=shop/t/a.js,line=2,") && error.contains("100%25 no%0A"), "{ran}");
    let summary = shop.read("summary.md");
    assert!(summary.starts_with("earlier step\n# ❌ Failed") && summary.contains("`t/a.js`"), "{summary}");

    let ran = shop.json(&["run", "--runner", "script", "t"]).code(1).results(&[("t/a.js", "error")]);
    assert_eq!(commands(&ran.stderr).len(), 3, "{ran}");
}

#[test]
fn github_marks_the_mutants_that_survive() {
    let shop = on_github(&[("m.json", &mutation_shard(Value::Null, &["Survived", "Killed"]).to_string())]);
    let ran = shop.muster(&["merge", "m.json"]).code(0);
    let place = "file=shop/src/a.js,line=1,endLine=1,col=5,endColumn=10";
    assert_eq!(
        commands(&ran.stdout),
        [format!("::warning {place},title=Mutant survived (Operator)::- a < b%0A+ a <= b")]
    );
    assert!(shop.read("summary.md").contains("mutation score 50.0%"));
}

#[test]
fn gitlab_gets_a_section_for_each_failure() {
    let log = store(&Sandbox::new(&[]).env("GITLAB_CI", "true"), &hostile_run()).stdout;
    let marker = regex::Regex::new(r"\x1b\[0Ksection_(start|end):\d+:([\w.-]+)\r\x1b\[0K").unwrap();
    let markers: Vec<_> = marker.captures_iter(&log).map(|found| found.extract::<2>().1).collect();
    assert!(matches!(markers[..], [["start", a], ["end", b]] if a == b), "{log}");
    assert!(!marker.replace_all(&log, "").contains('\x1b'), "{log}");
}
