use super::*;

#[test]
fn a_run_writes_its_reports_even_when_it_fails() {
    let shop = scripts();
    let ran = shop
        .json(&["run", "-j1", "--report", "out/r.txt", "--report", "out/r.JSON", "--report", "out/r.xml"])
        .code(1);
    let text = shop.read("out/r.txt");
    assert!(
        text.starts_with("Tests report:\ntests/orders/delete.js - ERROR (exit code - 1)\n  deleting\n"),
        "{text}"
    );
    let line = regex::Regex::new(r"(?m)^tests/orders/get\.js - ok \(\d+\.\d\dsec\)$").unwrap();
    assert!(line.is_match(&text) && !text.contains("getting"), "{text}");
    assert_eq!(serde_json::from_str::<Value>(&shop.read("out/r.JSON")).unwrap(), ran.document());
    let failures =
        program(&shop, &["xmllint", "--xpath", "count(//testcase[failure or error])", "out/r.xml"]);
    assert_eq!(failures.stdout.trim(), "1");
    assert_eq!(shop.muster(&["report"]).code(0).stdout.lines().count(), text.lines().count());
}

#[test]
fn mistakes_are_refused_before_anything_runs() {
    let shop = scripts();
    shop.muster(&["run", "--report", "r.doc"]).code(2).says("r.doc").says(".docx");
    shop.muster(&["report", "-o", "r.html"]).code(2).says("no run is stored");
    shop.write("muster.toml", "[test]\nreport = 'r.doc'\n");
    shop.muster(&["run"]).code(2).says("muster.toml:2");
    assert!(!shop.path(".muster").exists() && !shop.path("r.html").exists());
}

#[test]
fn a_report_that_cannot_be_written_fails_a_green_run_and_spares_the_others() {
    let shop = scripts();
    shop.write("fixed", "");
    shop.muster(&["--report", "fixed/r.txt", "--report", "r.md"]).code(3).says("cannot write fixed/r.txt");
    assert!(shop.read("r.md").contains("3 passed"));
}

#[test]
fn latest_results_cover_the_tests_that_a_rerun_left_out() {
    let shop = scripts();
    shop.muster(&[]).code(1);
    shop.write("fixed", "");
    shop.muster(&["run", "--failing"]).code(0);
    shop.muster(&["report"]).omits("users/list.js");
    let all =
        ["tests/orders/delete.js", "tests/orders/get.js", "tests/users/list.js"].map(|id| (id, "passed"));
    shop.json(&["report", "--latest"]).code(0).results(&all);
    shop.muster(&["report", "0"]).code(0).says("ERROR");
    shop.muster(&["report", "-3"]).code(2);
}

#[test]
fn each_folder_can_have_a_report_of_its_own() {
    let shop = scripts();
    shop.muster(&[]).code(1);
    let files = shop.json(&["report", "-o", "r.md", "--split", "folder"]).code(0).document()["files"].take();
    assert_eq!(files, json!(["r-tests-orders.md", "r-tests-users.md"]));
    let [orders, users] = ["r-tests-orders.md", "r-tests-users.md"].map(|path| shop.read(path));
    assert!(
        orders.contains("Failed") && orders.contains("deleting") && !orders.contains("list.js"),
        "{orders}"
    );
    assert!(users.contains("Passed") && users.contains("list.js"), "{users}");
}

#[test]
fn any_name_and_log_stay_text() {
    let shop = Sandbox::new(&[]);
    store(&shop, &hostile_run()).omits("\u{1b}");
    for path in ["r.txt", "r.md", "r.html", "r.xml", "r.tap"] {
        shop.muster(&["report", "-o", path]).code(0);
        let text = shop.read(path);
        assert!(text.contains("é 日") && text.contains("last line"), "{path}: {text}");
        assert!(!text.contains(['\0', '\u{1b}', '\u{ffff}']), "{path}: {text}");
    }
    assert!(
        !shop.read("r.html").contains("<img")
            && shop.read("r.html").contains("not &lt;equal&gt; &amp; so on")
    );
    program(&shop, &["xmllint", "--noout", "r.xml"]);
}

#[test]
fn a_pdf_has_every_test_wrapped_logs_and_page_numbers() {
    let shop = Sandbox::new(&[]);
    let mut tests: Vec<_> = (0..150).map(|index| entry(&format!("t.js::case-{index}"), "passed")).collect();
    tests.push(failure(HOSTILE_NAME, &format!("{}END", "wide ".repeat(200)), HOSTILE_LOG));
    store(&shop, &document(&tests));
    shop.muster(&["report", "-o", "r.pdf"]).code(0);
    let text = program(&shop, &["pdftotext", "-layout", "r.pdf", "-"])
        .says("é [U+65E5]")
        .says("case-149")
        .says("END")
        .stdout;
    let pages = text.matches('\x0c').count();
    assert!(pages > 2 && text.contains(&format!("Page {pages} of {pages}")), "{text}");
    assert!(text.matches("wide").count() >= 200, "{text}");
    let drawn = program(&shop, &["pdftoppm", "-r", "30", "-singlefile", "r.pdf", "page"]);
    assert_eq!(drawn.stderr, "");
    let green = [0x15, 0x7f, 0x4b];
    assert!(
        std::fs::read(shop.path("page.ppm")).unwrap().windows(3).filter(|pixel| *pixel == green).count()
            > 200
    );
}

#[test]
fn a_docx_opens_in_libreoffice() {
    let shop = Sandbox::new(&[]);
    store(&shop, &hostile_run());
    shop.muster(&["report", "-o", "r.docx"]).code(0);
    let profile = format!("-env:UserInstallation=file://{}", shop.path("profile").display());
    program(&shop, &["soffice", &profile, "--headless", "--convert-to", "txt:Text (encoded):UTF8", "r.docx"]);
    let text = shop.read("r.txt");
    for part in ["1 failed", "t.js::fine\t250ms", "<img src=x onerror=", "é 日", "]]>", "cut \nlast line"] {
        assert!(text.contains(part), "{part} in {text}");
    }
}
