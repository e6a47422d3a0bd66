//! node:test, mocha, TypeScript and the `test` script.

mod frameworks;
mod leaks;
mod loaders;
mod mocha;
mod scripts;
mod typecheck;
mod typescript;

use crate::sandbox::{Sandbox, tool};

/// The same workspace under the oldest and the newest Node.
fn on_each_node(files: &[(&str, &str)]) -> [Sandbox; 2] {
    ["20", "24"].map(|version| on_node(version, files))
}

fn on_node(version: &str, files: &[(&str, &str)]) -> Sandbox {
    Sandbox::new(files).with_path(tool(&format!("node/{version}/bin")))
}

/// The same workspace with the oldest Node, TypeScript and mocha, and with the newest.
fn with_each_toolchain(files: &[(&str, &str)]) -> [Sandbox; 2] {
    [("20", "old"), ("24", "new")].map(|(node, packages)| {
        let sandbox = on_node(node, files);
        sandbox.link("node_modules", tool(&format!("node/{packages}/node_modules")));
        sandbox
    })
}
