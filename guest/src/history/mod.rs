//! A plan's history: reading it, checking it and adding to it.

mod chain;
mod codec;
mod corrections;
pub mod detail;
pub mod dispatch;
pub mod event;
pub mod gate;
mod journal;
pub mod row;

use serde::Serialize;
use strum::VariantArray;

use self::chain::Chain;
use self::codec::{Detail, Repeats};
use self::corrections::Corrections;
use self::detail::{Launch, Opening, Selection, Settlement, Subject, Verification, Work};
use self::dispatch::Stage;
use self::event::{DispatchEvent, PlanEvent};
use self::gate::{Entry, GateLog};
use self::journal::Journal;
use self::row::{Conclusion, FORMAT_VERSION, Identity, InvalidRow, Kind, Metadata, NewRow, ROW_BYTES_MAX, Row};
use crate::clock::timestamp;
use crate::error::{Result, refuse};
use crate::model::{CommitId, PlanId, TreeId};
use crate::names::{is_pipeline_id, plan_kind};
use crate::reply::Finding;
use crate::text::Lines;
use crate::wit::{About, Append, Error, ErrorCode, Event, Gate, Head, Moment, Provenance, SplitGate};

/// A plan that uses its whole budget at every gate has about 150 rows and 100 KB.
const BYTES_MAX: u64 = 64 << 20;
const ROWS_MAX: u32 = 100_000;
/// Kept free for a hold at each gate and for naming a successor, so that a full history is no dead end.
const RESERVED_BYTES: u64 = 10 << 20;
const RESERVED_ROWS: u32 = 100;

/// A list of paths in a row. A hold that names this much has made its point.
const LIST_BYTES_MAX: usize = 256 << 10;

/// As many of the items as a row should hold.
pub fn for_a_row<T: Serialize>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut bytes = 0;
    let fits = |item: &T| {
        bytes += json_length(item);
        bytes <= LIST_BYTES_MAX
    };
    items.into_iter().take_while(fits).collect()
}

pub fn json_length(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

pub struct History {
    pub project: String,
    pub id: PlanId,
    /// `None` until the plan is opened.
    pub pipeline_id: Option<String>,
    /// `None` for a plan of PIDEX's that has not been taken over.
    pub opening: Option<Opening>,
    pub successor: Option<PlanId>,
    pub delivered: Option<CommitId>,
    pub verifications: Vec<Verification>,
    pub corrections: Corrections,
    /// Files that hold reviewers' reports.
    pub byproducts: Vec<String>,
    /// The latest attempt of a reviewer or corrector.
    pub last_launch: Option<Launch>,
    pub occasions: Vec<String>,
    pub journal: Journal,
    /// Damage that is not confined to one gate.
    pub damage: Option<Error>,
    /// PIDEX ended the pipeline, and nobody has opened it again.
    pub ended: bool,
    pub sealed: bool,
    gates: [GateLog; 4],
    repeats: [Repeats; 4],
    chain: Chain,
    lines: Lines,
    bytes: u64,
    intact_bytes: Option<u64>,
    lacks_newline: bool,
    chained_rows: u32,
    /// The pipeline id of each opening row, PIDEX's and ours.
    openings: Vec<Option<String>>,
    unstored: Option<Append>,
    events_given: usize,
    is_rehearsal: bool,
}

impl History {
    pub fn new(project: String, id: PlanId) -> Self {
        Self {
            project,
            id,
            pipeline_id: None,
            opening: None,
            successor: None,
            delivered: None,
            verifications: Vec::new(),
            corrections: Corrections::default(),
            byproducts: Vec::new(),
            last_launch: None,
            occasions: Vec::new(),
            journal: Journal::default(),
            damage: None,
            ended: false,
            sealed: false,
            gates: Default::default(),
            repeats: Default::default(),
            chain: Chain::default(),
            lines: Lines::new(ROW_BYTES_MAX),
            bytes: 0,
            intact_bytes: None,
            lacks_newline: false,
            chained_rows: 0,
            openings: Vec::new(),
            unstored: None,
            events_given: 0,
            is_rehearsal: false,
        }
    }

    pub fn gate(&self, gate: Gate) -> &GateLog {
        &self.gates[gate as usize]
    }

    pub fn gates(&self) -> impl Iterator<Item = (Gate, &GateLog)> {
        Gate::VARIANTS.iter().copied().zip(&self.gates)
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.gates.iter().flat_map(|log| log.tracker.all())
    }

    /// Adds or replaces them, in memory only.
    pub fn enter_findings(&mut self, findings: Vec<Finding>) {
        findings.into_iter().for_each(|finding| self.gates[finding.gate as usize].tracker.enter(vec![finding]));
    }

    /// The latest run of the verify commands with this digest.
    pub fn verification(&self, digest: Option<&String>) -> Option<&Verification> {
        self.verifications.iter().rfind(|run| Some(&run.digest) == digest)
    }

    /// The configuration under which the latest attempt started.
    pub fn guarded(&self) -> &[(String, String)] {
        self.last_launch.as_ref().map_or(&[], |launch| &launch.guarded)
    }

    /// The trees that a review rejected and that so need a correction, in this plan or with no commit since in an earlier one.
    pub fn rejected_trees(&self) -> Vec<TreeId> {
        let rejections = self.gates.iter().flat_map(|log| {
            let is_dismissed = |id: &String| log.tracker.get(id).is_some_and(Finding::is_dismissed);
            log.finished.iter().filter(move |it| {
                let is_overruled = !it.blockers.is_empty() && it.blockers.iter().all(is_dismissed);
                matches!(it.conclusion, Conclusion::ChangesRequested | Conclusion::Closed) && !is_overruled
            })
        });
        let own = rejections.filter_map(|it| it.dispatch.subject()).map(|subject| &subject.tree);
        self.opening.iter().flat_map(|opening| &opening.rejected).chain(own).cloned().collect()
    }

    /// What the latest attempt was shown.
    pub fn last_subject(&self) -> Option<Subject> {
        self.last_launch.as_ref()?.subject.clone()
    }

    pub fn about(&self) -> About {
        let own_branch = self.opening.as_ref().and_then(|opening| opening.branch.clone());
        let branch = own_branch.or_else(|| self.last_launch.as_ref()?.branch.clone());
        About {
            kind: plan_kind(&self.id),
            branch: branch.filter(|_| self.delivered.is_none()),
            delivered: self.delivered.clone().map(String::from),
            successor: self.successor.clone().map(String::from),
            updated_at: self.journal.events.last().map(|event| event.time.clone()),
            working_ms: self.journal.working_ms(),
        }
    }

    pub fn is_from_pidex(&self) -> bool {
        self.openings.len() > usize::from(self.opening.is_some())
    }

    pub fn intact(&self) -> Result<()> {
        self.damage.clone().map_or(Ok(()), Err)
    }

    pub fn read(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes.len() as u64);
        if self.damage.is_none() {
            let mut lines = std::mem::replace(&mut self.lines, Lines::new(0));
            lines.push(bytes, |line| {
                if self.damage.is_none() {
                    self.damage = self.accept(line).err();
                }
            });
            self.lines = lines;
        }
        self.events_given = self.journal.events.len();
        self.intact()
    }

    pub fn seal(&mut self, provenance: &Provenance) -> Result<()> {
        if std::mem::replace(&mut self.sealed, true) {
            refuse!(OutOfOrder, "the plan is sealed already");
        }
        // An editor may have dropped the last newline of a row that is whole.
        if Row::parse(self.lines.partial()).is_some() {
            self.lacks_newline = self.read(b"\n").is_ok();
        }
        self.pipeline_id.clone_from(&provenance.pipeline_id);
        if self.damage.is_none() {
            self.damage = self.check_tail(provenance).and_then(|()| self.check(provenance)).err();
        }
        for SplitGate { gate, location } in &provenance.split {
            let message = format!("the {gate} gate of {} also has rows in {location}", self.id);
            self.gates[*gate as usize].damage = Some(ErrorCode::HistorySplit.because(message));
        }
        self.intact()
    }

    fn check_tail(&mut self, provenance: &Provenance) -> Result<()> {
        if self.lines.is_empty() || (!self.lines.partial().is_empty() && self.lines.partial().trim_ascii().is_empty()) {
            return Ok(());
        }
        // The torn row may have been acknowledged. Every row but the one that announces an
        // attempt can be worked out again, so losing it gives no step another try.
        let is_lost = |head: &Head| head.rows == self.chain.rows() + 1;
        let may_have_launched = self.gates.iter().any(|log| matches!(log.stage(), Some(Stage::Reserved)));
        let head = provenance
            .head
            .clone()
            .map(|head| if is_lost(&head) && !may_have_launched { self.chain.head() } else { head });
        self.check(&Provenance { head, ..provenance.clone() })?;
        self.intact_bytes = (!self.lines.partial().is_empty()).then(|| self.bytes - self.lines.partial().len() as u64);
        refuse!(HistoryTorn, "the history of {} ends in an incomplete row", self.id)
    }

    fn check(&self, provenance: &Provenance) -> Result<()> {
        let id = &self.id;
        if let Some(fault) = &provenance.fault {
            refuse!(HistoryInvalid, "the history of {id} cannot be used: {fault}");
        }
        let mut heads = provenance.head.iter().chain(&provenance.witnesses);
        let Some(pipeline_id) = &provenance.pipeline_id else {
            if heads.next().is_some() || self.chain.rows() > 0 {
                refuse!(HistoryInvalid, "{id} has been reviewed before, but its history is not in this store");
            }
            return Ok(());
        };
        if let Some(head) = heads.find(|head| !self.chain.passes_through(head)) {
            let rows = self.chain.rows();
            if head.rows > rows {
                refuse!(HistoryInvalid, "the history of {id} has {rows} rows, but it once had {}", head.rows);
            }
            refuse!(
                HistoryInvalid,
                "the first {} rows of the history of {id} are not those that were written",
                head.rows
            );
        }
        // A crash can come between our first row and its head, but no later.
        if provenance.head.is_none() && self.chained_rows > 1 {
            refuse!(HistoryInvalid, "the record of where the history of {id} ends is missing");
        }
        let foreign_openings = self.openings.len() - usize::from(self.opening.is_some());
        let is_this_pipeline = |opened: &Option<String>| opened.as_ref() == Some(pipeline_id);
        if !is_pipeline_id(pipeline_id)
            || self.openings.is_empty()
            || foreign_openings > 1
            || !self.openings.iter().all(is_this_pipeline)
        {
            refuse!(HistoryInvalid, "the stream `{pipeline_id}` does not have exactly one opening of {id}");
        }
        Ok(())
    }

    pub fn intact_length(&self) -> Result<u64> {
        self.intact_bytes.ok_or_else(|| {
            self.damage.clone().unwrap_or_else(|| ErrorCode::OutOfOrder.because("the history has no torn row"))
        })
    }

    pub fn record_for_plan(&mut self, event: PlanEvent, now: Moment) -> Result<()> {
        let (kind, detail) = codec::encode_plan_event(event);
        let mut row = NewRow::new(kind, None, detail);
        row.project_path = (kind == Kind::Opened).then(|| self.project.clone());
        row.pipeline_id = self.pipeline_id.clone();
        row.plan_key = Some(self.id.to_string());
        self.append(row, now)
    }

    pub fn record(&mut self, identity: &Identity, event: DispatchEvent, now: Moment) -> Result<()> {
        let attempt = self.gate(identity.gate).open.as_ref().map(|dispatch| dispatch.attempt_of(&event));
        let mut metadata = Metadata::new(&self.id, identity, attempt.unwrap_or_default());
        let (kind, detail) = codec::encode(event, &mut metadata);
        self.append(NewRow::new(kind, Some(metadata), detail), now)
    }

    /// Adds a row of ours. It is read back like any other, and refused if it does not fit.
    fn append(&mut self, mut row: NewRow, now: Moment) -> Result<()> {
        let after = self.chain.head();
        (row.timestamp, row.prev) = (timestamp(now.unix_ms), after.hash.clone());
        let line = serde_json::to_string(&row).expect("a row has only strings for keys");
        let bytes = self.bytes + line.len() as u64 + 1;
        let is_in_reserve = bytes > BYTES_MAX - RESERVED_BYTES || after.rows >= ROWS_MAX - RESERVED_ROWS;
        if line.len() > ROW_BYTES_MAX || (is_in_reserve && !row.may_use_reserve()) {
            refuse!(HistoryFull, "the history of {} has no room for more", self.id);
        }
        self.bytes = bytes;
        let damage = self.accept(Some(line.as_bytes())).err();
        self.damage = damage.or_else(|| self.gate(row.gate()?).damage.clone());
        self.intact()?;

        let append = self.unstored.get_or_insert_with(|| Append {
            plan: self.id.to_string(),
            pipeline_id: self.pipeline_id.clone().unwrap_or_default(),
            head: after.clone(),
            after,
            rows: if std::mem::take(&mut self.lacks_newline) { "\n".to_owned() } else { String::new() },
        });
        append.rows.extend([&line, "\n"]);
        append.head = self.chain.head();
        Ok(())
    }

    /// From now on no row is handed out, so this history may no longer be the one that is stored.
    pub fn rehearse(&mut self) {
        self.is_rehearsal = true;
    }

    pub fn is_rehearsal(&self) -> bool {
        self.is_rehearsal
    }

    /// The empty history of the plan that follows this one.
    pub fn followed_by(&self, successor: PlanId) -> Self {
        Self { sealed: true, is_rehearsal: self.is_rehearsal, ..Self::new(self.project.clone(), successor) }
    }

    /// What was recorded since the last call.
    pub fn take_unstored(&mut self) -> (Option<Append>, Vec<Event>) {
        if self.is_rehearsal {
            return (None, Vec::new());
        }
        let given = std::mem::replace(&mut self.events_given, self.journal.events.len());
        (self.unstored.take(), self.journal.events[given..].to_vec())
    }

    fn accept(&mut self, line: Option<&[u8]>) -> Result<()> {
        let (id, number) = (self.id.clone(), self.chain.rows() + 1);
        let invalid = |why: InvalidRow| {
            ErrorCode::HistoryInvalid.because(format!("row {number} of the history of {id} is not valid: {why}"))
        };
        let (Some(line), ..=BYTES_MAX, ..=ROWS_MAX) = (line, self.bytes, number) else {
            refuse!(TooLarge, "the history of {id} is past its limits of 64 MiB, 100,000 rows and 32 MiB a row");
        };
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.is_empty() {
            return Ok(());
        }
        let row = Row::parse(line).ok_or_else(|| invalid("it is not a JSON object of the expected form"))?;
        if row.0.count("v") > FORMAT_VERSION.into() {
            refuse!(HistoryTooNew, "a later version of review-budget wrote row {number} of the history of {id}");
        }
        let detail = self.check_link(&row).map_err(invalid)?;
        self.chain.push(line);

        let Some((_, gate)) = row.address().filter(|(plan, _)| *plan == *id) else {
            return self.accept_plan_row(&row, detail).map_err(invalid);
        };
        if self.gate(gate).damage.is_none() {
            self.gates[gate as usize].damage = self.accept_review_row(gate, &row, detail).map_err(invalid).err();
        }
        Ok(())
    }

    fn check_link(&mut self, row: &Row) -> std::result::Result<Option<Detail>, InvalidRow> {
        if !row.is_ours() {
            return if self.chained_rows == 0 { Ok(None) } else { Err("another program added it") };
        } else if row.0.count("v") == 0 {
            return Err("its format has no version");
        } else if row.0.text("prev") != self.chain.head().hash {
            return Err("it does not follow from the rows before it");
        }
        self.chained_rows += 1;
        row.0.get("detail").read().ok_or("its detail cannot be read")
    }

    fn accept_plan_row(&mut self, row: &Row, detail: Option<Detail>) -> std::result::Result<(), InvalidRow> {
        let is_this_plan = row.plan().as_deref() == Some(&self.id);
        self.ended |= is_this_plan && row.ends_pipeline();
        if row.kind() == Some(Kind::Opened) && is_this_plan {
            self.openings.push(row.0.get("pipeline_id").read());
        }
        let event = row.kind().and_then(|kind| codec::decode_plan_event(kind, detail));
        if let Some(event) = &event {
            self.journal.note_plan_row(row, event);
        }
        match event {
            Some(PlanEvent::Opened(Some(opening))) if is_this_plan && self.opening.is_none() => {
                self.enter_findings(opening.carried.clone());
                self.byproducts.extend(opening.byproducts.iter().cloned());
                if let Some(Selection { work: Work::Owed(owed), .. }) = &opening.selection {
                    self.gates[owed.gate as usize].has_one_review = true;
                }
                self.opening = Some(*opening);
                self.ended = false;
            }
            Some(PlanEvent::Succeeded(successor)) => self.successor = Some(successor),
            Some(PlanEvent::Delivered(commit)) => self.delivered = Some(commit),
            Some(PlanEvent::Verified(verification)) => self.verifications.push(verification),
            Some(PlanEvent::Noted(_)) => {}
            Some(PlanEvent::Edited(edits)) => self.corrections.edits.push(edits),
            Some(PlanEvent::Undone(undo)) => {
                let settled =
                    undo.reopened.iter().filter_map(|it| self.gate(it.gate).tracker.get(&it.id).cloned()).collect();
                self.enter_findings(undo.reopened.clone());
                self.corrections.undo(undo, settled);
            }
            Some(PlanEvent::Redone) => {
                let settled = self.corrections.redo().ok_or("it follows no undo")?;
                self.enter_findings(settled);
            }
            _ if !row.is_ours() => {}
            _ => return Err("it is of no known kind, or of another plan"),
        }
        Ok(())
    }

    fn accept_review_row(
        &mut self,
        gate: Gate,
        row: &Row,
        detail: Option<Detail>,
    ) -> std::result::Result<(), InvalidRow> {
        let metadata: Metadata = row.0.get("metadata").read().ok_or("its identity is not well formed")?;
        let kind = row.kind().ok_or("it is of no known kind")?;
        let (identity, attempt) = (metadata.identity().ok_or("its identity is not well formed")?, metadata.number()?);
        let may_repeat = attempt.is_none() && !matches!(kind, Kind::ResumeAuthorized | Kind::ResumeConsumed);
        if may_repeat && self.repeats[gate as usize].has_seen(&identity, kind, row.0.get("metadata").raw())? {
            return Ok(());
        }
        let head = self.chain.head();
        let entry = Entry {
            event: codec::decode(kind, &metadata, detail)?,
            identity,
            attempt,
            row_number: head.rows,
            stand_in_hold_id: metadata.hold_id.unwrap_or_else(|| format!("hold-{}", &head.hash[..32]).into()),
        };
        let log = &mut self.gates[gate as usize];
        let settled = match (&entry.event, log.stage()) {
            (DispatchEvent::Concluded(_), Some(Stage::Prepared(receipt))) => receipt.settlement.clone(),
            _ => Settlement::default(),
        };
        log.apply(&entry)?;
        self.journal.note_review_row(row, &entry, log, &settled);
        match entry.event {
            DispatchEvent::Entered(Some(launch)) => {
                self.occasions.extend(launch.occasion.clone());
                self.last_launch = Some(launch);
            }
            DispatchEvent::Concluded(_) if entry.identity.step.is_review() => self.corrections.note_review(),
            DispatchEvent::Prepared { settlement: Some(settlement), .. } => {
                self.byproducts.extend(settlement.byproduct)
            }
            _ => {}
        }
        Ok(())
    }
}
