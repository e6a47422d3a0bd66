//! Collecting once, and what makes each worker collect for itself.

use super::{MEETING, notes, project};
use crate::sandbox::Sandbox;

/// Runs two tests side by side after a `conftest.py`, each noting the value of an expression.
fn side_by_side(conftest: &str, note: &str) -> (Sandbox, usize) {
    let conftest = format!("import os\nwith open('loads', 'a') as file: file.write('x')\n{conftest}");
    let test =
        format!("from conftest import *\nfrom meeting import meet\ndef test_a(tmp_path): meet({note})\n");
    let sandbox =
        project("plain", &[MEETING, ("conftest.py", &conftest), ("test_a.py", &test), ("test_b.py", &test)]);
    sandbox.muster(&["-j2"]).code(0);
    let loads = sandbox.read("loads").len();
    (sandbox, loads)
}

#[test]
fn forks_share_one_collection_and_its_seed() {
    let (sandbox, loads) =
        side_by_side("import random, wsgiref.handlers\nrandom.seed(1)", "random.randrange(100)");
    assert_eq!((notes(&sandbox), loads), (vec!["17".to_owned(); 2], 1));
}

#[test]
fn each_worker_has_the_identity_that_xdist_would_give() {
    let (sandbox, _) = side_by_side("", "os.environ['PYTEST_XDIST_WORKER'] + ' ' + tmp_path.parent.name");
    assert_eq!(notes(&sandbox), ["gw0 popen-gw0", "gw1 popen-gw1"]);
}

#[test]
fn only_the_collector_cleans_up_what_it_made() {
    let conftest = "import atexit, tempfile\nshared = tempfile.TemporaryDirectory(dir='.')\n\
                    atexit.register(lambda: open('exits', 'a').write(str(os.path.isdir(shared.name))))";
    let (sandbox, loads) = side_by_side(conftest, "");
    assert_eq!((sandbox.read("exits").as_str(), loads), ("True", 1));
}

#[test]
fn a_thread_an_open_file_or_a_read_identity_rules_out_forks() {
    let pool = "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)\npool.submit(int).result()";
    let cases = [
        (pool, "pool.submit(int, '7').result(60)", ["7", "7"]),
        ("data = open('meeting.py', 'rb', 0)", "data.read(6).decode()", ["import", "import"]),
        ("NAME = os.environ.get('PYTEST_XDIST_WORKER')", "NAME", ["gw0", "gw1"]),
    ];
    for (conftest, note, expected) in cases {
        let (sandbox, loads) = side_by_side(conftest, note);
        assert_eq!((notes(&sandbox), loads), (expected.map(str::to_owned).to_vec(), 2), "{conftest}");
    }
}

#[test]
fn a_worker_started_after_a_crash_agrees_on_ids_from_a_set() {
    let tests = "
        import os, pytest
        def test_crash(): os._exit(0)
        @pytest.mark.parametrize('word', {(letter,) for letter in 'abcdefgh'})
        def test_word(word): assert word != ('c',)
        ";
    let sandbox = project("plain", &[("test_a.py", tests)]);
    let failing = |jobs| {
        assert_eq!(sandbox.json(&["-j", jobs]).document()["counts"]["passed"], 7);
        sandbox.json(&["failing"]).ids()
    };
    assert_eq!(failing("1"), failing("2"));
}

#[test]
fn a_collection_frees_what_was_made_at_import() {
    let tests = "
        import gc, weakref
        class Node: pass
        node = Node()
        node.itself = node
        def test_a():
            global node
            assert any(each is globals() for each in gc.get_referrers(node))
            watched, node = weakref.ref(node), None
            gc.collect()
            assert watched() is None
        ";
    project("plain", &[("test_a.py", tests)]).muster(&[]).code(0);
}

#[test]
fn a_file_does_not_meet_what_a_later_one_left() {
    // The last two fail at first, and so start first. Each spoils its worker. They take long enough that
    // history never packs them into one batch.
    let late = "import os, time, meeting\ndef test_it():\n    os.environ['SPOILT'] = '1'\n    assert os.path.exists('mended'), time.sleep(1)\n    meeting.meet()";
    let early = "import os\ndef test_it(): assert 'SPOILT' not in os.environ";
    let sandbox =
        project("plain", &[MEETING, ("test_a.py", early), ("test_b.py", late), ("test_c.py", late)]);
    sandbox.muster(&["-j1"]).code(1);
    sandbox.write("mended", "");
    sandbox.muster(&["-j2"]).code(0);
}
