//! Has the project's `tsc` emit a file that oxc cannot, such as one with standard decorators.

use crate::Context;
use crate::javascript::typecheck::Tsc;
use anyhow::{Context as _, Result};
use camino::Utf8Path;
use muster_syntax::javascript::{Format, Jsx, Options, Transpiled};
use serde_json::json;
use std::fs;

pub fn emit(
    context: &Context,
    tsc: &Tsc,
    path: &Utf8Path,
    source: &str,
    options: &Options,
) -> Result<Transpiled> {
    let scratch = tempfile::tempdir()?;
    let dir = scratch.path();
    let name = if path.as_str().ends_with('x') { "file.tsx" } else { "file.ts" };
    let mut given = json!({
        "target": "es2022",
        "module": "nodenext",
        "esModuleInterop": !options.plain_namespaces,
        "useDefineForClassFields": !options.assign_fields,
        "verbatimModuleSyntax": options.keep_imports && options.format == Format::Module,
        "isolatedModules": true,
        "sourceMap": true,
        // What is imported is not there, and the errors are the type check's business.
        "noResolve": true,
        "skipLibCheck": true,
        "lib": ["es5"],
        "types": [],
    });
    match &options.jsx {
        Jsx::Automatic { source } => {
            (given["jsx"], given["jsxImportSource"]) = ("react-jsx".into(), json!(source))
        }
        Jsx::Classic { factory, fragment } => {
            (given["jsx"], given["jsxFactory"], given["jsxFragmentFactory"]) =
                ("react".into(), json!(factory), json!(fragment));
        }
    }
    fs::write(dir.join(name), source)?;
    fs::write(dir.join("package.json"), json!({ "type": options.format }).to_string())?;
    fs::write(dir.join("tsconfig.json"), json!({ "compilerOptions": given, "files": [name] }).to_string())?;
    let finished = context.output(tsc.command(context).arg("-p").arg(dir))?;
    let read = |name| {
        fs::read_to_string(dir.join(name))
            .with_context(|| format!("tsc emitted nothing\n{}", finished.output()))
    };
    Ok(Transpiled {
        code: read("file.js")?.replace("//# sourceMappingURL=file.js.map", ""),
        map: read("file.js.map")?,
    })
}
