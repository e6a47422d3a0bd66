//! The binary: arguments in, one call, output out. What a command does lives in the other crates.

mod cli;
mod cluster;
mod commands;
mod help;
mod output;
mod shell;

use muster_model::{Refusal, exit, script};
use muster_supervise::keeper;
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let first = arguments.next();
    let first = first.as_ref().and_then(|first| first.to_str());
    if first == Some(keeper::ARGUMENT) {
        return keeper::main(arguments);
    }
    keep_to_built_in_resolvers();
    match first {
        Some(script::ARGUMENT) => return muster_script::main(std::env::args().nth(2)),
        Some(muster_model::cluster::ARGUMENT) => {
            return muster_engine::remote::action::main().unwrap_or_else(|error| fail(&error, false)).into();
        }
        _ => {}
    }
    if let Some(code) = muster_runners::intercept() {
        return code;
    }
    let cli = cli::parse();
    let json = cli.global.json;
    let outcome = shell::Shell::new(cli.global).and_then(|shell| cli.command.execute(&shell));
    outcome.unwrap_or_else(|error| fail(&error, json)).into()
}

/// A static glibc would load the system's other resolvers, such as mDNS, and crash on those of another version.
fn keep_to_built_in_resolvers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        // SAFETY: both are C strings, and no other thread runs yet.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}

fn fail(error: &anyhow::Error, json: bool) -> u8 {
    let code = error.downcast_ref::<Refusal>().map_or(exit::UNABLE, |refusal| refusal.code);
    let message = format!("{error:#}");
    output::complain(&message);
    if json {
        let _ = output::json(&serde_json::json!({"schema": 1, "error": message, "exit_code": code}));
    }
    code
}
