//! Binds the crate's plain Rust to the component's exports. There is no logic here.

use std::cell::RefCell;
use std::rc::Rc;

use crate::error::Result;
use crate::wit::bindings::exports::review_budget::policy::{
    agents, changes, documents, exec, lifecycle, naming, output, pidex, rulings, stops,
};
use crate::wit::*;
use crate::{ExecTask, Plan, Rulings, Secrets, Survey, Transcript, archive, ledger};

struct Component;

#[allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
mod glue {
    use super::{Component, keep_panics};

    /// The bindings run this before the first call.
    #[used]
    #[unsafe(link_section = ".init_array")]
    static AT_START: extern "C" fn() = keep_panics;

    crate::wit::bindings::export!(Component with_types_in crate::wit::bindings);
}

/// Leaves a panic's place and message where the host can find them after the trap.
extern "C" fn keep_panics() {
    std::panic::set_hook(Box::new(|panic| {
        // Made only now, so that the host does not find the mark among the constants.
        let mark = std::hint::black_box(b"\xffpanic\xff").to_ascii_uppercase();
        std::hint::black_box([&mark, panic.to_string().as_bytes(), b"\xff"].concat().leak());
    }));
}

impl lifecycle::Guest for Component {
    type Plan = RefCell<Plan>;

    fn check_settings(settings: Settings) -> Result<()> {
        crate::check_settings(settings)
    }

    fn require_person(caller: Caller) -> Result<()> {
        caller.require_person()
    }
}

impl changes::Guest for Component {
    fn withhold(scope: Scope, edits: Vec<Edit>) -> Vec<bool> {
        crate::withhold(&scope, &edits)
    }
}

impl lifecycle::GuestPlan for RefCell<Plan> {
    fn new(project: String, id: String) -> Self {
        Self::new(Plan::new(project, id))
    }

    fn read(&self, bytes: Vec<u8>) -> Result<()> {
        self.borrow_mut().read(&bytes)
    }

    fn seal(&self, provenance: Provenance) -> Result<()> {
        self.borrow_mut().seal(&provenance)
    }

    fn intact_length(&self) -> Result<u64> {
        self.borrow().intact_length()
    }

    fn journal(&self, after: u32) -> Result<Vec<Event>> {
        self.borrow().journal(after)
    }

    fn about(&self) -> Result<About> {
        self.borrow().about()
    }

    fn owed_change(&self, entry: Entry) -> Result<OwedChange> {
        self.borrow().owed_change(&entry)
    }

    fn archived(&self) -> Result<Vec<ArchiveItem>> {
        self.borrow().archived()
    }

    fn consult(&self, log: rulings::RulingLogBorrow) {
        self.borrow_mut().consult(Rc::clone(log.get()));
    }

    fn begin(&self, goal: Goal, request: Request) -> Result<()> {
        self.borrow_mut().begin(goal, request)
    }

    fn next(&self, reply: Reply, now: Moment) -> Result<Turn> {
        self.borrow_mut().next(reply, now)
    }
}

impl rulings::Guest for Component {
    type RulingLog = Rc<RefCell<Rulings>>;
}

impl rulings::GuestRulingLog for Rc<RefCell<Rulings>> {
    fn new() -> Self {
        Self::default()
    }

    fn read(&self, lines: Vec<u8>) -> Result<()> {
        self.borrow_mut().read(&lines)
    }

    fn note_resolved(&self, items: Vec<String>) {
        self.borrow_mut().note_resolved(items);
    }

    fn dismissals(&self) -> Vec<Dismissal> {
        self.borrow().dismissals()
    }

    fn is_closed(&self, item: String) -> Option<bool> {
        self.borrow().is_closed(&item)
    }

    fn owed(&self, ledger: Vec<Entry>) -> Vec<Entry> {
        self.borrow().owed(ledger)
    }

    fn resolve(&self, entries: Vec<Entry>, caller: Caller, now: Moment) -> Result<String> {
        self.borrow().resolve(&entries, caller, now)
    }

    fn take_back(&self, dismissals: Vec<String>, caller: Caller, now: Moment) -> Result<String> {
        self.borrow().take_back(dismissals, caller, now)
    }
}

impl exec::Guest for Component {
    type ExecTask = RefCell<ExecTask>;
}

impl exec::GuestExecTask for RefCell<ExecTask> {
    fn new(order: ExecOrder, request: Request) -> Self {
        Self::new(ExecTask::new(order, request))
    }

    fn next(&self, reply: Reply, now: Moment) -> Result<Turn> {
        self.borrow_mut().next(reply, now)
    }
}

impl output::Guest for Component {
    type Transcript = RefCell<Transcript>;

    fn mask_code(text: String) -> String {
        crate::mask_code(&text)
    }

    fn mask(text: String, environment: Vec<(String, String)>) -> String {
        Secrets::of(environment).mask(&text)
    }
}

impl output::GuestTranscript for RefCell<Transcript> {
    fn new(format: String, limits: Limits, fixed_model: bool, environment: Vec<(String, String)>) -> Self {
        Self::new(Transcript::new(&format, limits, fixed_model, environment))
    }

    fn feed(&self, channel: Channel, bytes: Vec<u8>) {
        self.borrow_mut().feed(channel, &bytes);
    }

    fn watch(&self, elapsed_ms: u64) -> Progress {
        self.borrow_mut().watch(elapsed_ms)
    }

    fn finish(&self, exit: Exit, now: Moment) -> Ending {
        self.borrow_mut().finish(exit, now)
    }
}

impl naming::Guest for Component {
    fn plan_id(text: String) -> Result<PlanName> {
        crate::plan_id(&text)
    }

    fn branch_plan(branch: String) -> String {
        crate::branch_plan(&branch)
    }

    fn selection_plan(branch: Option<String>, selection: Selection) -> String {
        crate::selection_plan(branch.as_deref(), &selection)
    }

    fn successor_id(first: String, place: u32) -> String {
        crate::successor_id(&first, place)
    }

    fn project_key(path: String) -> String {
        crate::project_key(&path)
    }

    fn remote_name(url: String) -> String {
        crate::remote_name(&url)
    }
}

impl pidex::Guest for Component {
    type Survey = RefCell<Survey>;

    fn registry_root(entry: Vec<u8>, id: String, archives: String) -> Result<String> {
        crate::registry_root(&entry, &id, &archives)
    }

    fn choose_authority(project: String, candidates: Vec<Candidate>) -> Result<Option<u32>> {
        crate::choose_authority(&project, &candidates)
    }
}

impl pidex::GuestSurvey for RefCell<Survey> {
    fn new() -> Self {
        Self::default()
    }

    fn read(&self, bytes: Vec<u8>) {
        self.borrow_mut().read(&bytes);
    }

    fn finish(&self) -> Contents {
        self.borrow_mut().finish()
    }
}

impl stops::Guest for Component {
    fn on_prompt(prompt: Signal, memory: Vec<u8>) -> Vec<u8> {
        crate::on_prompt(prompt, &memory)
    }

    fn before_stop(stop: Stopping, memory: Vec<u8>) -> Decided {
        crate::before_stop(stop, &memory)
    }

    fn after_stop(stop: Stopping, outcome: Option<Outcome>, memory: Vec<u8>) -> Responded {
        crate::after_stop(stop, outcome.as_ref(), &memory)
    }

    fn owed_commits(moves: Vec<Move>, memory: Vec<u8>) -> Vec<OwnCommit> {
        crate::owed_commits(&moves, &memory)
    }

    fn on_close(conversation: String, memory: Vec<u8>) -> Vec<u8> {
        crate::on_close(&conversation, &memory)
    }
}

impl agents::Guest for Component {
    fn built_in() -> Vec<Agent> {
        crate::built_in()
    }

    fn is_too_old(name: String, version: String) -> bool {
        crate::is_too_old(&name, &version)
    }

    fn formats() -> Vec<String> {
        crate::formats()
    }
}

impl documents::Guest for Component {
    fn read_item(text: Vec<u8>, details: Option<Vec<u8>>) -> Result<Entry> {
        archive::read(&text, details.as_deref())
    }

    fn index_line(text: Vec<u8>) -> Result<String> {
        archive::index_line(&text)
    }

    fn index(lines: Vec<String>) -> String {
        archive::index(lines)
    }

    fn originals(entries: Vec<Entry>) -> Vec<u32> {
        archive::originals(&entries)
    }

    fn read_ledger(text: Vec<u8>) -> Result<Vec<Entry>> {
        ledger::read(&text)
    }

    fn resolve_entry(text: Vec<u8>, entry: Entry, now: Moment) -> Result<Option<String>> {
        ledger::resolve(&text, &entry, now)
    }
}
