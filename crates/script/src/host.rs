//! The native functions under the built-ins. `js/host.d.ts` is their manual.

use crate::interpreter::{Shared, Stream};
use crate::memory::Heap;
use crate::operation::{Agenda, Operation};
use crate::values::{Binary, Data, Text, throw};
use crate::{http, modules, sql};
use anyhow::{Context, anyhow};
use base64::prelude::*;
use bytes::Bytes;
use ring::rand::{SecureRandom, SystemRandom};
use ring::{digest, hmac};
use rquickjs::convert::List;
use rquickjs::module::{Declarations, Exports, ModuleDef};
use rquickjs::{Ctx, Function, JsLifetime, Object, Persistent, Result, Value};
use serde_json::{Value as Json, json};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::{Duration, Instant};
use url::{Url, form_urlencoded, quirks};

pub type Kept = Persistent<Value<'static>>;

/// All that the native functions work on.
pub struct Host {
    pub shared: Shared,
    pub heap: Heap,
    /// By name, the exports of the built-in modules that are loaded. Being on the heap, it is restored too.
    pub builtins: OnceCell<Persistent<Object<'static>>>,

    // The rest is the running script's.
    pub deadline: Cell<Option<Instant>>,
    pub agenda: RefCell<Agenda>,
    pub session: RefCell<http::Session>,
    pub databases: RefCell<HashMap<u32, sql::Connection>>,
    pub sources: RefCell<modules::Sources>,
    /// Rejected promises that have no handler yet, each with its reason.
    pub rejections: RefCell<Vec<(Kept, Kept)>>,
}

impl Host {
    pub fn new(shared: Shared) -> Self {
        Self {
            heap: Heap::new(shared.options.memory),
            shared,
            builtins: OnceCell::new(),
            deadline: Cell::default(),
            agenda: RefCell::default(),
            session: RefCell::default(),
            databases: RefCell::default(),
            sources: RefCell::default(),
            rejections: RefCell::default(),
        }
    }

    pub fn must_stop(&self) -> bool {
        self.heap.is_exhausted()
            || self.shared.alarm.signal().is_some()
            || self.deadline.get().is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Lets go of all that is the script's. This must come before the heap is restored.
    pub fn reset(&self) {
        self.deadline.take();
        self.agenda.take();
        self.session.take();
        self.databases.take();
        self.sources.take();
        self.rejections.take();
    }
}

/// The host as a runtime's user data.
pub struct Handle(pub Rc<Host>);

// SAFETY: the type has no `'js` lifetime to change.
unsafe impl JsLifetime<'_> for Handle {
    type Changed<'to> = Self;
}

pub fn of(ctx: &Ctx) -> Rc<Host> {
    ctx.userdata::<Handle>().expect("a runtime has its host before any module is loaded").0.clone()
}

pub struct Module;

/// It is evaluated before the heap's first image. A native function made later would leak with each restore.
impl ModuleDef for Module {
    fn declare(declarations: &Declarations) -> Result<()> {
        declarations.declare("host").map(drop)
    }

    fn evaluate<'js>(ctx: &Ctx<'js>, exports: &Exports<'js>) -> Result<()> {
        let host = Object::new(ctx.clone())?;
        macro_rules! provide {
            ($($name:ident)*) => { $(host.set(stringify!($name), Function::new(ctx.clone(), $name)?)?;)* };
        }
        provide!(load setting write start request timer cancel cookies forget read);
        provide!(encode decode base64 chance random hash diff url pairs query);
        exports.export("host", host).map(drop)
    }
}

fn load(ctx: Ctx<'_>, name: String) -> Result<Object<'_>> {
    modules::builtin_exports(&ctx, &name)
}

fn setting(ctx: Ctx, name: String) -> Data<Json> {
    let options = &of(&ctx).shared.options;
    Data(match name.as_str() {
        "config" => options.config.clone(),
        "args" => json!(options.args),
        "bridges" => options.bridges.keys().map(String::as_str).collect(),
        _ => {
            let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
            let own = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
            json!(own.chain(options.env.clone()).collect::<BTreeMap<_, _>>())
        }
    })
}

fn write(ctx: Ctx, stderr: bool, text: Text) {
    of(&ctx).shared.write(if stderr { Stream::Stderr } else { Stream::Stdout }, text.0.as_bytes());
}

/// Longer than any run, and short enough to add to an `Instant`.
pub const FOREVER: Duration = Duration::from_secs(1 << 30);

fn milliseconds(count: f64) -> Duration {
    Duration::try_from_secs_f64(count.max(0.0) / 1000.0).map_or(FOREVER, |span| span.min(FOREVER))
}

fn start(ctx: Ctx, operation: Data<Operation>, input: Option<Binary>, timeout: Option<f64>) -> u32 {
    let (host, title) = (of(&ctx), Rc::<str>::from(operation.0.title()));
    let limit = timeout.map_or(host.shared.options.request_timeout, milliseconds);
    let task = operation.0.perform(host.clone(), title.clone(), input.map(|input| input.0), limit);
    host.agenda.borrow_mut().add_task(title, task)
}

fn request(
    ctx: Ctx,
    List((method, url, base)): List<(Text, Text, Option<Text>)>,
    headers: Vec<List<(Text, Text)>>,
    options: Option<Data<http::Choices>>,
    body: Option<Binary>,
    timeout: Option<f64>,
) -> Result<u32> {
    let headers = headers.into_iter().map(|List((name, value))| (name.0, value.0)).collect();
    let (base, choices) =
        (base.as_ref().map(|base| &*base.0), options.map(|options| options.0).unwrap_or_default());
    let request =
        http::Request::new(method.0, &url.0, base, headers, choices).map_err(|error| throw(&ctx, &error))?;
    Ok(start(ctx, Data(Operation::Request(Box::new(request))), body, timeout))
}

fn timer(ctx: Ctx, delay: f64, background: bool) -> u32 {
    of(&ctx).agenda.borrow_mut().add_timer(milliseconds(delay), background)
}

fn cancel(ctx: Ctx, id: u32) {
    of(&ctx).agenda.borrow_mut().remove(id);
}

fn cookies(ctx: Ctx) -> Data<Json> {
    Data(json!(of(&ctx).session.borrow().jar.values()))
}

fn forget(ctx: Ctx) {
    of(&ctx).session.borrow_mut().jar.clear();
}

fn read(ctx: Ctx, path: Text) -> Result<Binary> {
    let options = &of(&ctx).shared.options;
    let path = options.root.join(path.0);
    let attempt = || {
        let facts = path.metadata()?;
        // Opening a pipe or reading a device can block, where no time limit reaches.
        anyhow::ensure!(facts.is_file(), "it is not a regular file");
        anyhow::ensure!(facts.len() <= options.memory as u64, "it is larger than the memory limit");
        Ok(Binary(std::fs::read(&path)?.into()))
    };
    attempt().with_context(|| format!("cannot read {path}")).map_err(|error| throw(&ctx, &error))
}

fn encode(text: Binary) -> Binary {
    text
}

fn decode(ctx: Ctx, bytes: Binary, fatal: bool) -> Result<String> {
    if fatal && let Err(error) = str::from_utf8(&bytes.0) {
        return Err(rquickjs::Exception::throw_type(&ctx, &error.to_string()));
    }
    Ok(String::from_utf8_lossy(&bytes.0).into_owned())
}

fn base64(bytes: Binary) -> String {
    BASE64_STANDARD.encode(bytes.0)
}

fn chance() -> f64 {
    fastrand::f64()
}

fn random(ctx: Ctx, count: u32) -> Result<Binary> {
    let mut bytes = vec![0; count as usize];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| throw(&ctx, &anyhow!("the system gives no randomness")))?;
    Ok(Binary(bytes.into()))
}

fn hash(ctx: Ctx, name: String, data: Binary, key: Option<Binary>) -> Result<Binary> {
    let algorithm = match name.to_ascii_lowercase().replace('-', "").as_str() {
        "sha1" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        "sha256" => hmac::HMAC_SHA256,
        "sha384" => hmac::HMAC_SHA384,
        "sha512" => hmac::HMAC_SHA512,
        _ => return Err(throw(&ctx, &anyhow!("`{name}` is not sha1, sha256, sha384 or sha512"))),
    };
    Ok(Binary(match key {
        Some(key) => Bytes::copy_from_slice(hmac::sign(&hmac::Key::new(algorithm, &key.0), &data.0).as_ref()),
        None => Bytes::copy_from_slice(digest::digest(algorithm.digest_algorithm(), &data.0).as_ref()),
    }))
}

/// The lines that differ, amid a few that do not.
fn diff(actual: Text, expected: Text) -> String {
    let (actual, expected) = (actual.0 + "\n", expected.0 + "\n");
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&expected, &actual);
    let hunks = diff.grouped_ops(5).into_iter().map(|group| {
        let changes = group.iter().flat_map(|operation| diff.iter_changes(operation));
        changes.map(|change| format!("{} {}", change.tag(), change.value())).collect::<String>()
    });
    hunks.collect::<Vec<_>>().join("  ...\n")
}

/// The parts of a URL, after setting one of them if asked to. Nothing when it is no URL.
fn url(text: Text, base: Option<Text>, part: Option<String>, value: Option<Text>) -> Option<Data<Json>> {
    let mut url = match base {
        Some(base) => Url::parse(&base.0).ok()?.join(&text.0).ok()?,
        None => Url::parse(&text.0).ok()?,
    };
    if let (Some(part), Some(Text(value))) = (part, value) {
        // The standard's setters ignore a value that does not fit.
        match part.as_str() {
            "protocol" => _ = quirks::set_protocol(&mut url, &value),
            "username" => _ = quirks::set_username(&mut url, &value),
            "password" => _ = quirks::set_password(&mut url, &value),
            "host" => _ = quirks::set_host(&mut url, &value),
            "hostname" => _ = quirks::set_hostname(&mut url, &value),
            "port" => _ = quirks::set_port(&mut url, &value),
            "pathname" => quirks::set_pathname(&mut url, &value),
            "search" => quirks::set_search(&mut url, &value),
            "hash" => quirks::set_hash(&mut url, &value),
            _ => quirks::set_href(&mut url, &value).ok()?,
        }
    }
    Some(Data(json!({
        "href": url.as_str(), "origin": quirks::origin(&url), "protocol": quirks::protocol(&url),
        "username": quirks::username(&url), "password": quirks::password(&url), "host": quirks::host(&url),
        "hostname": quirks::hostname(&url), "port": quirks::port(&url), "pathname": quirks::pathname(&url),
        "search": quirks::search(&url), "hash": quirks::hash(&url),
    })))
}

fn pairs(query: Text) -> Data<Json> {
    Data(form_urlencoded::parse(query.0.as_bytes()).map(|pair| json!(pair)).collect())
}

fn query(pairs: Data<Vec<(String, String)>>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs.0).finish()
}
