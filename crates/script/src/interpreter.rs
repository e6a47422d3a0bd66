//! One script after another, each from an untouched runtime to its outcome.

use crate::alarm::Alarm;
use crate::failure::{self, Halt};
use crate::host::{self, FOREVER, Host};
use crate::operation::Answer;
use crate::values::{Binary, Data};
use crate::{Options, bridge, http, modules, tls};
use camino::Utf8Path;
use muster_model::{Outcome, Status};
use rquickjs::promise::PromiseState;
use rquickjs::{Context, Ctx, Function, Module, Object, Persistent, Runtime, Undefined, Value, qjs};
use std::cell::RefCell;
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Half of what a main thread has, which leaves room for native code called at full depth.
const STACK: usize = 4 << 20;

/// Most scripts end before their heap is this large, and so never pay for a search for cycles.
const FIRST_COLLECTION: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

type Output = Box<dyn FnMut(Stream, &[u8])>;

/// What outlives a script. None of it is state that a script can see, bridges aside.
pub(crate) struct Shared {
    pub options: Options,
    pub alarm: Alarm,
    pub connections: http::Pool,
    pub tls: tls::Configs,
    pub bridges: RefCell<HashMap<String, bridge::Bridge>>,
    /// The built-in modules that have been compiled.
    pub bytecode: RefCell<HashMap<String, &'static [u8]>>,
    output: RefCell<Output>,
}

impl Shared {
    pub fn write(&self, stream: Stream, bytes: &[u8]) {
        self.output.borrow_mut()(stream, bytes);
    }
}

pub struct Interpreter {
    host: Rc<Host>,
    /// Never dropped: QuickJS cannot take apart a runtime that was cut off midway.
    context: ManuallyDrop<Context>,
    /// Never dropped: that would wait for name look-ups that a script has given up on.
    reactor: ManuallyDrop<tokio::runtime::Runtime>,
    /// How many built-in modules the heap's image holds.
    imaged: usize,
}

impl Interpreter {
    /// What scripts log goes to `output`. From now on SIGINT, SIGTERM and SIGHUP stop the running script,
    /// not the process. Use this on the main thread, for the size of its stack.
    pub fn new(options: Options, output: impl FnMut(Stream, &[u8]) + 'static) -> anyhow::Result<Self> {
        let reactor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let shared = Shared {
            options,
            alarm: Alarm::install(&reactor)?,
            connections: http::Pool::default(),
            tls: tls::Configs::default(),
            bridges: RefCell::default(),
            bytecode: RefCell::default(),
            output: RefCell::new(Box::new(output)),
        };
        let host = Rc::new(Host::new(shared));
        let context = ManuallyDrop::new(new_context(&host)?);
        host.heap.save();
        Ok(Self {
            imaged: modules::compiled(&host).len(),
            host,
            context,
            reactor: ManuallyDrop::new(reactor),
        })
    }

    /// Runs the script at `path`, which is absolute or relative to the workspace root.
    pub fn run(&mut self, path: &Utf8Path, limit: Option<Duration>) -> Outcome {
        self.renew();
        let (host, limit) = (&*self.host, limit.unwrap_or(FOREVER).min(FOREVER));
        let deadline = Instant::now() + limit;
        host.deadline.set(Some(deadline));
        let mut outcome = self.context.with(|ctx| {
            let run = Run { ctx: &ctx, host, reactor: &self.reactor, deadline };
            let ending = run.script(path).err();
            // A limit counts even where the script caught its error, or ended before the next check.
            let halt = if host.heap.is_exhausted() {
                Some(Halt::Memory)
            } else if self.signal().is_some() {
                Some(Halt::Signal)
            } else {
                (Instant::now() >= deadline).then_some(Halt::Time(limit))
            };
            match (halt, ending) {
                (Some(halt), ending) => failure::halted(host, halt, ending),
                (None, Some(ending)) => failure::ended(&ctx, host, ending),
                (None, None) => Outcome::of(Status::Passed),
            }
        });
        if outcome.is_failure() {
            outcome.message += &host.session.borrow().transcript.to_string();
        }
        host.reset();
        Outcome {
            exit_code: Some(outcome.is_failure().into()),
            message: muster_model::cap(outcome.message),
            ..outcome
        }
    }

    /// Undoes all that the last script did. The built-ins that it loaded join the image, in the state in
    /// which they load, since the next scripts will want them too.
    fn renew(&mut self) {
        let heap = &self.host.heap;
        // SAFETY: no `Ctx` is alive here, and after `Host::reset` the only value that Rust holds is the
        // table of built-ins, which is older than the first image.
        unsafe { heap.restore() };
        if self.host.shared.bytecode.borrow().len() == self.imaged {
            return;
        }
        let names = modules::compiled(&self.host);
        self.imaged = names.len();
        if self.context.with(|ctx| names.iter().all(|name| modules::builtin_exports(&ctx, name).is_ok())) {
            heap.save();
        } else {
            self.host.reset();
            // SAFETY: as above.
            unsafe { heap.restore() };
        }
    }

    /// The signal that has asked this process to stop.
    pub fn signal(&self) -> Option<i32> {
        self.host.shared.alarm.signal()
    }

    /// Closes idle connections, which would block a server that serves one client at a time.
    pub fn rest(&self) {
        self.host.shared.connections.clear();
    }

    /// Waits until `url` gives an answer other than a server error, or says why it has not.
    pub fn probe(&self, url: &str, limit: Duration) -> Result<(), String> {
        let answer = self.reactor.block_on(http::probe(&self.host, url, limit));
        self.rest();
        answer
    }
}

impl Drop for Interpreter {
    fn drop(&mut self) {
        // Dropping a bridge kills it, and after a signal there is no time for more.
        for bridge in self.host.shared.bridges.take().into_values().filter(|_| self.signal().is_none()) {
            self.reactor.block_on(bridge.close());
        }
    }
}

fn new_context(host: &Rc<Host>) -> rquickjs::Result<Context> {
    let runtime = Runtime::new_with_alloc(host.heap.clone())?;
    runtime.set_max_stack_size(STACK);
    runtime.set_gc_threshold(FIRST_COLLECTION.min(host.shared.options.memory / 2));
    runtime.set_loader(modules::Resolver, modules::Loader);
    let watched = host.clone();
    runtime.set_interrupt_handler(Some(Box::new(move || watched.must_stop())));
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
        let (host, promise) = (host::of(&ctx), Persistent::save(&ctx, promise));
        let mut rejections = host.rejections.borrow_mut();
        if !handled {
            rejections.push((promise, Persistent::save(&ctx, reason)));
        } else if let Some(at) = rejections.iter().rposition(|(other, _)| *other == promise) {
            rejections.remove(at);
        }
    })));
    let context = Context::full(&runtime)?;
    context.with(|ctx| {
        ctx.store_userdata(host::Handle(host.clone())).map_err(|_| rquickjs::Error::Unknown)?;
        _ = host.builtins.set(Persistent::save(&ctx, Object::new(ctx.clone())?));
        modules::builtin_exports(&ctx, "globals").map(drop)
    })?;
    Ok(context)
}

/// Why a script did not run to its end.
pub(crate) enum Ending<'js> {
    Thrown(Value<'js>),
    /// A promise was rejected, and nothing was waiting for it.
    Unhandled(Value<'js>),
    /// A top-level `await` is pending, and nothing is left that could settle it.
    Stuck,
    /// The time ran out during a wait for this.
    Waiting(String),
}

struct Run<'a, 'js> {
    ctx: &'a Ctx<'js>,
    host: &'a Host,
    reactor: &'a tokio::runtime::Runtime,
    deadline: Instant,
}

impl<'js> Run<'_, 'js> {
    fn script(&self, path: &Utf8Path) -> Result<(), Ending<'js>> {
        for prelude in &self.host.shared.options.prelude {
            for export in self.import(prelude)?.props::<String, Value>() {
                let (name, value) = self.check(export)?;
                self.check(self.ctx.globals().set(name, value))?;
            }
        }
        self.import(path)?;
        while !self.host.agenda.borrow().is_idle() {
            self.settle_one()?;
            self.drain()?;
            self.check_rejections()?;
        }
        Ok(())
    }

    /// Evaluates a module through all its top-level `await`s, and gives its exports.
    fn import(&self, path: &Utf8Path) -> Result<Object<'js>, Ending<'js>> {
        let path = self.host.shared.options.root.join(path);
        let promise = self.check(Module::import(self.ctx, path.as_str()))?;
        loop {
            self.drain()?;
            if promise.state() == PromiseState::Rejected {
                let thrown = self.check(promise.finish());
                // A skip must not hide a failure that came before it.
                if let Err(Ending::Thrown(reason)) = &thrown {
                    let reason = Persistent::save(self.ctx, reason.clone());
                    self.host.rejections.borrow_mut().retain(|(_, other)| *other != reason);
                }
                return self.check_rejections().and(thrown);
            }
            self.check_rejections()?;
            if let Some(exports) = promise.result() {
                return self.check(exports);
            }
            if self.host.agenda.borrow().is_empty() {
                return Err(Ending::Stuck);
            }
            self.settle_one()?;
        }
    }

    /// `Ctx::drain_jobs` would keep what a job throws beyond the script's end, and free it after a restore.
    fn drain(&self) -> Result<(), Ending<'js>> {
        loop {
            let mut context = self.ctx.as_raw().as_ptr();
            // SAFETY: the context is alive, and it is its runtime's only one.
            match unsafe { qjs::JS_ExecutePendingJob(qjs::JS_GetRuntime(context), &mut context) } {
                0 => return Ok(()),
                1 => {}
                _ => return Err(Ending::Thrown(self.ctx.catch())),
            }
        }
    }

    fn check_rejections(&self) -> Result<(), Ending<'js>> {
        let Some(reason) = self.host.rejections.borrow().first().map(|(_, reason)| reason.clone()) else {
            return Ok(());
        };
        Err(Ending::Unhandled(self.check(reason.restore(self.ctx))?))
    }

    fn settle_one(&self) -> Result<(), Ending<'js>> {
        let settled = if self.host.must_stop() {
            None
        } else {
            self.host.agenda.borrow_mut().next(self.reactor, &self.host.shared.alarm, self.deadline)
        };
        let (id, settlement) =
            settled.ok_or_else(|| Ending::Waiting(self.host.agenda.borrow().oldest().to_owned()))?;
        let operations = modules::builtin_exports(self.ctx, "operations");
        let listener: Function = self.check(operations.and_then(|exports| exports.get("settle")))?;
        self.check(match settlement {
            Ok(Answer { value, bytes }) => listener.call((id, Undefined, Data(value), bytes.map(Binary))),
            Err(fault) => listener.call((id, Data(serde_json::json!(fault)))),
        })
    }

    fn check<T>(&self, result: rquickjs::Result<T>) -> Result<T, Ending<'js>> {
        result.map_err(|error| {
            if !error.is_exception() {
                _ = rquickjs::Exception::throw_message(self.ctx, &error.to_string());
            }
            Ending::Thrown(self.ctx.catch())
        })
    }
}
