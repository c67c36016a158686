//! The component, behind plain methods. Every call has a limit on its time and memory.

mod compiled;
mod panic;
mod wasmtime_config;

use std::cell::RefCell;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use wasmtime::component::{Linker, ResourceAny};
use wasmtime::{Store, StoreLimits, StoreLimitsBuilder};

use crate::error::{Error, Result};
use crate::wit::bindings::{Policy as Exports, PolicyPre};
use crate::wit::{self, *};

/// The component, for hosts that load it themselves.
pub const COMPONENT: &[u8] = include_bytes!("../../component/review-budget.wasm");

/// The largest inputs that the component takes need about half of this.
const MEMORY_BYTES_MAX: usize = 512 << 20;
const CALL_SECONDS_MAX: u64 = 60;
pub(crate) const CHUNK_BYTES: usize = 256 << 10;

type State = Store<StoreLimits>;

/// One instance of the component. Clones share it.
#[derive(Clone)]
pub struct Policy {
    instance: Rc<RefCell<(Exports, State)>>,
    /// Credentials of ours that supervisors are not given, and so cannot mask.
    secrets: Vec<String>,
}

fn linked() -> wasmtime::Result<PolicyPre<StoreLimits>> {
    // Loaded once in a process, with one thread that counts the seconds.
    static LINKED: Mutex<Option<PolicyPre<StoreLimits>>> = Mutex::new(None);
    let mut known = LINKED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(linked) = &*known {
        return Ok(linked.clone());
    }
    let component = compiled::load()?;
    let engine = component.engine().clone();
    // The linker is empty: the component is granted nothing.
    let linked = PolicyPre::new(Linker::new(&engine).instantiate_pre(&component)?)?;
    thread::Builder::new().stack_size(64 << 10).spawn(move || {
        loop {
            thread::sleep(Duration::from_secs(1));
            engine.increment_epoch();
        }
    })?;
    Ok(known.insert(linked).clone())
}

/// Methods that pass their arguments to one export.
macro_rules! exports {
    ($interface:ident { $(fn $name:ident => $call:ident($($arg:ident: $type:ty),*) -> $output:ty;)+ }) => {$(
        pub fn $name(&self, $($arg: $type),*) -> Result<$output> {
            self.call(|exports, store| exports.$interface().$call(store, $($arg),*))
        }
    )+};
}

pub type Answer<T> = std::result::Result<T, wit::Error>;

impl Policy {
    pub fn new() -> Result<Self> {
        let linked = linked().map_err(Error::Trap)?;
        let mut store = Store::new(linked.engine(), StoreLimitsBuilder::new().memory_size(MEMORY_BYTES_MAX).build());
        store.limiter(|limits| limits);
        store.set_epoch_deadline(CALL_SECONDS_MAX);
        let exports = linked.instantiate(&mut store).map_err(Error::Trap)?;
        Ok(Self { instance: Rc::new(RefCell::new((exports, store))), secrets: Vec::new() })
    }

    pub(crate) fn with_secrets<'a>(self, secrets: impl Iterator<Item = &'a str>) -> Self {
        Self { secrets: secrets.map(str::to_owned).collect(), ..self }
    }

    /// For text that a supervisor has masked already. Returns what the text was, if it had any.
    pub(crate) fn mask_own_secrets(&self, text: &mut String) -> Result<Option<String>> {
        if !self.secrets.iter().any(|secret| text.contains(secret)) {
            return Ok(None);
        }
        let masked = self.mask(text)?;
        Ok(Some(std::mem::replace(text, masked)))
    }

    pub(crate) fn environment(&self) -> Vec<(String, String)> {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let own = self.secrets.iter().map(|secret| ("PASSWORD".to_owned(), secret.clone()));
        std::env::vars_os().map(|(name, value)| (text(name), text(value))).chain(own).collect()
    }

    fn call<T>(&self, call: impl FnOnce(&Exports, &mut State) -> wasmtime::Result<T>) -> Result<T> {
        let (exports, store) = &mut *self.instance.borrow_mut();
        store.set_epoch_deadline(CALL_SECONDS_MAX);
        call(exports, store).map_err(|trap| Error::Trap(panic::explained(trap, store)))
    }

    fn own(&self, create: impl FnOnce(&Exports, &mut State) -> wasmtime::Result<ResourceAny>) -> Result<Owned> {
        Ok(Owned { resource: self.call(create)?, policy: self.clone() })
    }

    exports!(review_budget_policy_naming {
        fn plan_id => call_plan_id(text: &str) -> Answer<PlanName>;
        fn branch_plan => call_branch_plan(branch: &str) -> String;
        fn selection_plan => call_selection_plan(branch: Option<&str>, selection: &Selection) -> String;
        fn successor_id => call_successor_id(first: &str, place: u32) -> String;
        fn project_key => call_project_key(path: &str) -> String;
        fn remote_name => call_remote_name(url: &str) -> String;
    });

    exports!(review_budget_policy_pidex {
        fn registry_root => call_registry_root(entry: &[u8], id: &str, archives: &str) -> Answer<String>;
        fn choose_authority => call_choose_authority(project: &str, candidates: &[Candidate]) -> Answer<Option<u32>>;
    });

    exports!(review_budget_policy_documents {
        fn read_item => call_read_item(text: &[u8], details: Option<&[u8]>) -> Answer<Entry>;
        fn index_line => call_index_line(text: &[u8]) -> Answer<String>;
        fn index => call_index(lines: &[String]) -> String;
        fn originals => call_originals(entries: &[Entry]) -> Vec<u32>;
        fn read_ledger => call_read_ledger(text: &[u8]) -> Answer<Vec<Entry>>;
        fn resolve_entry => call_resolve_entry(text: &[u8], entry: &Entry, now: Moment) -> Answer<Option<String>>;
    });

    exports!(review_budget_policy_lifecycle {
        fn check_settings => call_check_settings(settings: &Settings) -> Answer<()>;
        fn require_person => call_require_person(caller: Caller) -> Answer<()>;
    });

    exports!(review_budget_policy_agents {
        fn built_in_agents => call_built_in() -> Vec<Agent>;
        fn is_too_old => call_is_too_old(name: &str, version: &str) -> bool;
        fn formats => call_formats() -> Vec<String>;
    });

    exports!(review_budget_policy_output {
        fn mask_code => call_mask_code(text: &str) -> String;
    });

    exports!(review_budget_policy_changes {
        fn withhold => call_withhold(scope: &Scope, edits: &[Edit]) -> Vec<bool>;
    });

    exports!(review_budget_policy_stops {
        fn on_prompt => call_on_prompt(prompt: &Signal, memory: &Memory) -> Memory;
        fn before_stop => call_before_stop(stop: &Stopping, memory: &Memory) -> Decided;
        fn after_stop => call_after_stop(stop: &Stopping, outcome: Option<&Outcome>, memory: &Memory) -> Responded;
        fn owed_commits => call_owed_commits(moves: &[Move], memory: &Memory) -> Vec<OwnCommit>;
        fn on_close => call_on_close(conversation: &str, memory: &Memory) -> Memory;
    });

    /// Masks known forms of credentials, and those in this process's environment.
    pub fn mask(&self, text: &str) -> Result<String> {
        self.call(|exports, store| exports.review_budget_policy_output().call_mask(store, text, &self.environment()))
    }

    pub fn survey(&self, stream: impl Read) -> Result<Contents> {
        let survey =
            self.own(|exports, store| exports.review_budget_policy_pidex().survey().call_constructor(store))?;
        each_chunk(stream, "a stream of rows", |chunk| {
            survey.call(|exports, store, this| {
                exports.review_budget_policy_pidex().survey().call_read(store, this, chunk)
            })
        })?;
        survey.call(|exports, store, this| exports.review_budget_policy_pidex().survey().call_finish(store, this))
    }

    pub fn plan(&self, project: &str, id: &str) -> Result<Plan> {
        self.own(|exports, store| exports.review_budget_policy_lifecycle().plan().call_constructor(store, project, id))
            .map(Plan)
    }

    pub fn ruling_log(&self) -> Result<RulingLog> {
        self.own(|exports, store| exports.review_budget_policy_rulings().ruling_log().call_constructor(store))
            .map(RulingLog)
    }

    pub fn exec_task(&self, order: &ExecOrder, request: &Request) -> Result<ExecTask> {
        self.own(|exports, store| {
            exports.review_budget_policy_exec().exec_task().call_constructor(store, order, request)
        })
        .map(ExecTask)
    }

    pub fn transcript(&self, format: &str, limits: Limits, fixed_model: bool) -> Result<Transcript> {
        let environment = self.environment();
        let create = |exports: &Exports, store: &mut State| {
            exports.review_budget_policy_output().transcript().call_constructor(
                store,
                &format.to_owned(),
                limits,
                fixed_model,
                &environment,
            )
        };
        self.own(create).map(Transcript)
    }
}

struct Owned {
    policy: Policy,
    resource: ResourceAny,
}

impl Owned {
    fn call<T>(&self, call: impl FnOnce(&Exports, &mut State, ResourceAny) -> wasmtime::Result<T>) -> Result<T> {
        self.policy.call(|exports, store| call(exports, store, self.resource))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // This fails only after a trap, which was reported when it happened.
        let _ = self.call(|_, store, this| this.resource_drop(store));
    }
}

/// Methods that pass their arguments to one method of a resource.
macro_rules! methods {
    ($interface:ident.$resource:ident { $(fn $name:ident => $call:ident($($arg:ident: $type:ty),*) -> $output:ty;)+ }) => {$(
        pub fn $name(&self, $($arg: $type),*) -> Result<$output> {
            self.0.call(|exports, store, this| exports.$interface().$resource().$call(store, this, $($arg),*))
        }
    )+};
}

/// The component's `plan` resource. The outer `Result` of a method is a trap.
pub struct Plan(Owned);

impl Plan {
    methods!(review_budget_policy_lifecycle.plan {
        fn read => call_read(bytes: &[u8]) -> Answer<()>;
        fn seal => call_seal(provenance: &Provenance) -> Answer<()>;
        fn intact_length => call_intact_length() -> Answer<u64>;
        fn journal => call_journal(after: u32) -> Answer<Vec<Event>>;
        fn about => call_about() -> Answer<About>;
        fn owed_change => call_owed_change(entry: &Entry) -> Answer<OwedChange>;
        fn archived => call_archived() -> Answer<Vec<ArchiveItem>>;
        fn begin => call_begin(goal: &Goal, request: &Request) -> Answer<()>;
        fn next => call_next(reply: &Reply, now: Moment) -> Answer<Turn>;
    });

    pub fn consult(&self, log: &RulingLog) -> Result<()> {
        self.0.call(|exports, store, this| {
            exports.review_budget_policy_lifecycle().plan().call_consult(store, this, log.0.resource)
        })
    }
}

/// The component's `ruling-log` resource.
pub struct RulingLog(Owned);

impl RulingLog {
    methods!(review_budget_policy_rulings.ruling_log {
        fn read => call_read(lines: &[u8]) -> Answer<()>;
        fn note_resolved => call_note_resolved(items: &[String]) -> ();
        fn dismissals => call_dismissals() -> Vec<Dismissal>;
        fn is_closed => call_is_closed(item: &str) -> Option<bool>;
        fn owed => call_owed(ledger: &[Entry]) -> Vec<Entry>;
        fn resolve => call_resolve(entries: &[Entry], caller: Caller, now: Moment) -> Answer<String>;
        fn take_back => call_take_back(dismissals: &[String], caller: Caller, now: Moment) -> Answer<String>;
    });
}

/// The component's `exec-task` resource.
pub struct ExecTask(Owned);

impl ExecTask {
    methods!(review_budget_policy_exec.exec_task {
        fn next => call_next(reply: &Reply, now: Moment) -> Answer<Turn>;
    });
}

/// What a session runs, one turn at a time.
pub trait Procedure {
    fn turn(&self, reply: &Reply, now: Moment) -> Result<Answer<Turn>>;
}

impl Procedure for Plan {
    fn turn(&self, reply: &Reply, now: Moment) -> Result<Answer<Turn>> {
        self.next(reply, now)
    }
}

impl Procedure for ExecTask {
    fn turn(&self, reply: &Reply, now: Moment) -> Result<Answer<Turn>> {
        self.next(reply, now)
    }
}

/// The component's `transcript` resource.
pub struct Transcript(Owned);

impl Transcript {
    methods!(review_budget_policy_output.transcript {
        fn feed => call_feed(channel: Channel, bytes: &[u8]) -> ();
        fn watch => call_watch(elapsed_ms: u64) -> Progress;
        fn finish => call_finish(exit: Exit, now: Moment) -> Ending;
    });

    /// Feeds all that a reader yields.
    pub fn feed_all(&self, channel: Channel, from: impl Read) -> Result<()> {
        each_chunk(from, "the provider's output", |chunk| self.feed(channel, chunk))
    }
}

fn each_chunk(from: impl Read, name: &str, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut from = BufReader::with_capacity(CHUNK_BYTES, from);
    loop {
        match from.fill_buf() {
            Ok([]) => return Ok(()),
            Ok(chunk) => take(chunk)?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(source) => return Err(Error::Io { action: "read", path: name.into(), source }),
        }
        from.consume(from.buffer().len());
    }
}
