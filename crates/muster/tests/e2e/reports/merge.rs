use super::*;

fn sharded() -> Sandbox {
    let shop = scripts();
    for shard in ["1", "2"] {
        shop.muster(&["run", "--shard", &format!("{shard}/2"), "--report", &format!("{shard}.json")]);
    }
    shop
}

#[test]
fn shards_become_one_stored_run() {
    let shop = sharded();
    let all = [
        ("tests/orders/delete.js", "error"),
        ("tests/orders/get.js", "passed"),
        ("tests/users/list.js", "passed"),
    ];
    let merged = shop.json(&["merge", "2.json", "1.json", "--report", "r.txt"]).code(1).results(&all);
    assert_eq!(merged.document()["run"], 2);
    assert!(
        shop.json(&["report", "2"])
            .results(&all)
            .text("tests/orders/delete.js", "output")
            .contains("deleting")
    );
    assert!(shop.read("r.txt").contains("1 failed, 2 passed"));
}

#[test]
fn what_is_not_one_whole_run_is_refused_and_not_stored() {
    let shop = sharded();
    shop.muster(&["merge", "2.json"]).code(2).says("shard 1/2 is missing");
    shop.muster(&["merge", "1.json", "1.json"]).code(2).says("both shard 1/2");
    shop.write("cut.json", &shop.read("2.json")[..100]);
    shop.muster(&["merge", "1.json", "cut.json"]).code(2).says("cut.json:1");
    shop.muster(&["merge", "1.json", "absent.json"]).code(2).says("absent.json");
    for shard in ["1", "2"] {
        shop.edit(&format!("{shard}.json"), "\"commit\":null", &format!("\"commit\":\"c{shard}\""));
    }
    shop.muster(&["merge", "1.json", "2.json"]).code(2).says("commit c1");
    shop.muster(&["report", "2"]).code(2);
}

#[test]
fn a_shard_that_did_not_pass_fails_the_whole_whatever_its_tests_say() {
    let shop = Sandbox::new(&[]);
    shop.write("a.json", &format!("\u{feff}{:#}", document(&[entry("a", "passed")])).replace('\n', "\r\n"));
    let endings = [
        ("finished", json!(0), 0),
        ("finished", json!(1), 1),
        ("interrupted", json!(130), 1),
        ("running", Value::Null, 1),
    ];
    for (state, exit_code, whole) in endings {
        let mut other = document(&[entry("b", "passed")]);
        (other["state"], other["exit_code"]) = (state.into(), exit_code);
        shop.write("b.json", &other.to_string());
        shop.json(&["merge", "a.json", "b.json"]).code(whole).results(&[("a", "passed"), ("b", "passed")]);
    }
}

#[test]
fn a_threshold_applies_to_the_mutants_of_all_shards() {
    let shop = Sandbox::new(&[]);
    shop.write("1.json", &mutation_shard(json!([1, 2]), &["Survived"]).to_string());
    shop.write("2.json", &mutation_shard(json!([2, 2]), &["Killed", "Killed", "Timeout"]).to_string());
    let merged = shop.json(&["merge", "1.json", "2.json", "--threshold", "75"]).code(0).document();
    let mutants = merged["files"]["src/a.js"]["mutants"].as_array().unwrap();
    assert_eq!((mutants.len(), &mutants[0]["coveredBy"]), (4, &json!(["t.js::compares"])));
    shop.muster(&["merge", "1.json", "2.json", "--threshold", "76"]).code(1).says("75.0%");
    shop.write("muster.toml", "[mutate]\nthreshold = 80\n");
    shop.muster(&["merge", "1.json", "2.json"]).code(1);
    shop.muster(&["merge", "2.json"]).code(2).says("shard 1/2 is missing");
    shop.edit("1.json", "Survived", "Pending");
    shop.muster(&["merge", "1.json", "2.json"]).code(2).says("never judged");
}
