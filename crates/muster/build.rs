//! Links the binary statically on GNU/Linux, so that it starts on any worker of a cluster, and starts sooner.
//!
//! Rust's own switch for this, `crt-static`, cannot be set by a package, and `cargo install --git` reads no
//! config of ours. So the linker is shown `static/` first, where the name of each shared library that `std`
//! asks for is a linker script that leads to the archive.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=static");
    if !env::var("TARGET").is_ok_and(|target| target.contains("-linux-gnu")) {
        return;
    }
    let linker = env::var("RUSTC_LINKER").unwrap_or_else(|_| "cc".into());
    // The answer is the bare name when the file is not found.
    let answer = Command::new(linker).arg("-print-file-name=libc.a").output();
    if answer.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_absolute()) {
        println!("cargo::rustc-link-arg-bins=-L{}/static", env!("CARGO_MANIFEST_DIR"));
        println!("cargo::rustc-link-arg-bins=-static");
        // Relocating a megabyte of tables is half of a start, and each test process has a keeper to start.
        println!("cargo::rustc-link-arg-bins=-no-pie");
    } else {
        println!(
            "cargo::warning=libc.a is missing (glibc-static has it), so muster will need this system's C library"
        );
    }
}
