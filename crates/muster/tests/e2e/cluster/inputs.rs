//! What goes to the cluster, and what stays home.

use super::{Server, TOOLCHAINS};
use crate::sandbox::Sandbox;

#[test]
fn only_what_is_tracked_needed_or_named_leaves_home_and_only_once() {
    let check = r#"
        const names = (await exec("ls", ["-A"])).stdout.split("\n");
        assert.deepEqual(names.filter((name) => /\.txt|env/.test(name)), ["link.txt", "named.txt", "tracked.txt"]);
        assert.deepEqual([env.NAMED, env.PRIVATE], ["yes", undefined]);
        assert.equal((await exec("ls", ["-A", "node_modules/a"])).stdout, "index.js\n");
        assert.equal((await exec("./tool.sh")).stdout, "tracked.txt\n");
        console.log(crypto.randomUUID());
    "#;
    let sandbox = Sandbox::new(&[
        (
            "muster.toml",
            &format!(
                "snippets.cached.cluster.cache = true\n{TOOLCHAINS}inputs = 'named.txt'\n[scripts]\ndir = 't'"
            ),
        ),
        ("tracked.txt", ""),
        (".env.production", "KEY=1"),
        ("tool.sh", "#!/bin/sh\necho more >> tracked.txt && readlink link.txt"),
    ])
    .env("NAMED", "yes")
    .env("PRIVATE", "no");
    sandbox.link("link.txt", "tracked.txt");
    sandbox.commit();
    [
        ("t/new.js", check),
        ("notes.txt", ""),
        ("named.txt", ""),
        ("node_modules/a/index.js", ""),
        ("node_modules/a/.env", ""),
    ]
    .iter()
    .for_each(|(path, text)| sandbox.write(path, text));
    let server = Server::start(&sandbox, &[]);
    let run = |more: &[&str]| sandbox.json(&[&["run", "--cluster", &server.address()], more].concat());
    let printed = |more: &[&str]| run(more).code(0).text("t/new.js", "output");
    assert_ne!(printed(&[]), printed(&[]));
    assert_eq!(printed(&["--with", "cached"]), printed(&["--with", "cached"]));

    sandbox.write("t/new.js", "throw new Error(crypto.randomUUID())");
    let failures = [(); 2].map(|()| run(&["--with", "cached"]).code(1));
    assert_ne!(failures[0].text("t/new.js", "message"), failures[1].text("t/new.js", "message"));
    let sent: u64 =
        failures[0].stderr.split("Uploaded ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(sent < 10, "{}", failures[0]);
}
