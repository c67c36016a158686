//! What holds for the whole project: decisions about findings, and the reviews that are owed. It is a log of its own, so that its
//! cost does not grow with the number of plans and a ruling spends nothing of any budget.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::clock::timestamp;
use crate::documents::ledger::{self, OwedReview};
use crate::error::{Result, refuse};
use crate::model::PlanId;
use crate::reply::{Closure, Finding};
use crate::text::json::Object;
use crate::text::{clip, sha256, without_bom};
use crate::wit::{self, Caller, Entry, Moment};

const FORMAT_VERSION: u64 = 1;
/// Enough to know the finding again. Its plan has all of it.
const DETAIL_CHARS_MAX: usize = 500;

/// A line of the log. This is a stored format.
#[derive(Deserialize, Serialize)]
struct Line {
    v: u64,
    time: String,
    #[serde(flatten)]
    ruling: Ruling,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Dismissed(Box<Dismissal>),
    /// By the dismissal's id.
    TakenBack(String),
    /// These two name an archive item, or a ledger entry as `entry_name` does.
    Resolved(String),
    Reopened(String),
    /// Asks for the number of a ledger entry. Its place in the log decides which it gets, so two that race never share one.
    Numbered {
        review: String,
        at_least: u64,
    },
    Owed {
        number: u64,
        review: OwedReview,
    },
}

/// Ledgers from before this log may give one id to the reviews of several plans.
pub fn entry_name(id: &str, plan: &str) -> String {
    format!("{id} of {plan}")
}

/// `None` for a ledger entry that names no plan, which is its ledger's alone.
fn name_of(entry: &Entry) -> Option<String> {
    if entry.id.starts_with("DW-") { Some(entry_name(&entry.id, entry.plan.as_ref()?)) } else { Some(entry.id.clone()) }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Dismissal {
    pub id: String,
    plan: PlanId,
    reason: String,
    finding: Finding,
}

impl Dismissal {
    pub fn new(plan: &PlanId, finding: &Finding, reason: &str) -> Self {
        let id = format!("D-{:.8}", sha256(format!("{plan}\0{}\0{}\0{}", finding.gate, finding.id, finding.title)));
        let detail = clip(&finding.detail, DETAIL_CHARS_MAX);
        let finding = Finding { detail, answer: None, pidex: None, closure: None, ..finding.clone() };
        Self { id, plan: plan.clone(), reason: reason.to_owned(), finding }
    }

    /// A reviewer who now rates it graver may have seen something new.
    fn covers(&self, plan: &PlanId, finding: &Finding) -> bool {
        let own = &self.finding;
        let is_itself =
            (&self.plan, own.gate, &own.id) == (plan, finding.gate, &finding.id) && own.seen_in == finding.seen_in;
        let is_carried =
            own.archive_id.is_some() && own.archive_id == finding.archive_id && own.seen_in == finding.seen_in;
        let has_same_code = finding.code.as_ref().zip(own.code.as_ref()).is_some_and(|(now, then)| now.is_still(then));
        is_itself || is_carried || (has_same_code && finding.severity as u8 >= own.severity as u8)
    }

    fn closure(&self) -> Closure {
        Closure::Dismissed { id: self.id.clone(), reason: self.reason.clone() }
    }

    pub fn finding(&self) -> Finding {
        Finding { closure: Some(self.closure()), ..self.finding.clone() }
    }
}

/// The lines that a host appends.
pub fn lines(rulings: impl IntoIterator<Item = Ruling>, now: Moment) -> String {
    let line = |ruling| serde_json::to_string(&Line { v: FORMAT_VERSION, time: timestamp(now.unix_ms), ruling });
    rulings.into_iter().map(|ruling| line(ruling).expect("a line has only strings for keys") + "\n").collect()
}

#[derive(Clone, Default)]
pub struct Rulings {
    /// Each with its time, in the order of the log. `None` once it is taken back.
    dismissals: Vec<Option<(Dismissal, String)>>,
    by_id: BTreeMap<String, usize>,
    by_complaint: BTreeMap<String, Vec<usize>>,
    /// Whether each archive item that was ever ruled on is closed.
    items: BTreeMap<String, bool>,
    /// By each owed review's key.
    numbers: BTreeMap<String, usize>,
    /// In the order of the log. A review is missing until it is filed, which a failed salvage's never is.
    owed: Vec<(u64, Option<OwedReview>)>,
    highest_number: u64,
}

impl Rulings {
    /// A line that cannot be read may take a dismissal back, so it is never passed over.
    pub fn read(&mut self, bytes: &[u8]) -> Result<()> {
        let (text, mut lines) = (String::from_utf8_lossy(bytes), Vec::new());
        for line in without_bom(&text).lines().filter(|line| !line.trim().is_empty()) {
            if Object::parse(line).is_some_and(|line| line.count("v") > FORMAT_VERSION) {
                refuse!(HistoryTooNew, "a later version of review-budget wrote the project's rulings");
            }
            match serde_json::from_str(line) {
                Ok(line) => lines.push(line),
                Err(_) => refuse!(DocumentInvalid, "this line of the project's rulings cannot be read: {line:.80}"),
            }
        }
        lines.into_iter().for_each(|Line { time, ruling, .. }| self.enter(ruling, time));
        Ok(())
    }

    fn enter(&mut self, ruling: Ruling, time: String) {
        match ruling {
            Ruling::Dismissed(dismissal) => {
                self.remove(&dismissal.id);
                self.items.extend(dismissal.finding.archive_id.clone().map(|item| (item, true)));
                self.by_id.insert(dismissal.id.clone(), self.dismissals.len());
                self.by_complaint.entry(dismissal.finding.complaint()).or_default().push(self.dismissals.len());
                self.dismissals.push(Some((*dismissal, time)));
            }
            Ruling::TakenBack(id) => self.remove(&id),
            Ruling::Resolved(item) => drop(self.items.insert(item, true)),
            Ruling::Reopened(item) => drop(self.items.insert(item, false)),
            Ruling::Numbered { review, at_least } => {
                self.place_of(review, at_least.max(self.highest_number.saturating_add(1)));
            }
            Ruling::Owed { number, review } => {
                self.items.insert(entry_name(&ledger::id(number), &review.plan), false);
                let place = self.place_of(review.key(), number);
                self.owed[place] = (number, Some(review));
            }
        }
    }

    /// A review that is new gets this number.
    fn place_of(&mut self, key: String, number: u64) -> usize {
        *self.numbers.entry(key).or_insert_with(|| {
            self.highest_number = self.highest_number.max(number);
            self.owed.push((number, None));
            self.owed.len() - 1
        })
    }

    pub(crate) fn number_of(&self, review: &OwedReview) -> Option<u64> {
        Some(self.owed[*self.numbers.get(&review.key())?].0)
    }

    /// An entry is closed if either its ledger or this log says so.
    pub fn owed(&self, mut entries: Vec<Entry>) -> Vec<Entry> {
        let mut places = BTreeMap::new();
        places.extend(entries.iter().enumerate().map(|(place, entry)| ((entry.id.clone(), entry.plan.clone()), place)));
        for filed in self.owed.iter().filter_map(|(number, review)| Some(review.as_ref()?.entry(*number))) {
            // An entry that another tool wrote names no plan or gate.
            match [filed.plan.clone(), None].into_iter().find_map(|plan| places.get(&(filed.id.clone(), plan))) {
                Some(&place) => (entries[place].plan, entries[place].gate) = (filed.plan, filed.gate),
                None => entries.push(filed),
            }
        }
        for entry in &mut entries {
            entry.open &= name_of(entry).and_then(|name| self.is_closed(&name)) != Some(true);
        }
        entries
    }

    fn remove(&mut self, id: &str) {
        if let Some((dismissal, _)) = self.by_id.remove(id).and_then(|index| self.dismissals[index].take()) {
            self.items.extend(dismissal.finding.archive_id.map(|item| (item, false)));
        }
    }

    pub fn note_resolved(&mut self, items: Vec<String>) {
        items.into_iter().for_each(|item| _ = self.items.entry(item).or_insert(true));
    }

    pub fn is_closed(&self, item: &str) -> Option<bool> {
        self.items.get(item).copied()
    }

    pub(crate) fn standing(&self) -> impl DoubleEndedIterator<Item = &Dismissal> {
        self.dismissals.iter().flatten().map(|(dismissal, _)| dismissal)
    }

    pub fn dismissals(&self) -> Vec<wit::Dismissal> {
        let view = |(dismissal, time): &(Dismissal, String)| wit::Dismissal {
            id: dismissal.id.clone(),
            plan: dismissal.plan.to_string(),
            finding: dismissal.finding().view(),
            time: time.clone(),
        };
        self.dismissals.iter().flatten().map(view).collect()
    }

    fn like(&self, finding: &Finding) -> impl Iterator<Item = &Dismissal> {
        let indices = self.by_complaint.get(&finding.complaint()).into_iter().flatten();
        indices.filter_map(|index| Some(&self.dismissals[*index].as_ref()?.0))
    }

    /// Whether it depends on the finding's code if a dismissal covers it.
    pub(crate) fn needs_code(&self, plan: &PlanId, finding: &Finding) -> bool {
        finding.code.is_none()
            && self.like(finding).next().is_some()
            && !self.like(finding).any(|it| it.covers(plan, finding))
    }

    pub(crate) fn closure(&self, plan: &PlanId, finding: &Finding) -> Option<Closure> {
        let is_resolved = || finding.archive_id.as_ref().and_then(|item| self.is_closed(item)) == Some(true);
        let dismissal = self.like(finding).find(|dismissal| dismissal.covers(plan, finding));
        dismissal.map(Dismissal::closure).or_else(|| is_resolved().then_some(Closure::Resolved))
    }

    pub fn resolve(&self, entries: &[Entry], caller: Caller, now: Moment) -> Result<String> {
        caller.require_person()?;
        Ok(lines(
            entries.iter().filter_map(name_of).filter(|item| self.is_closed(item) != Some(true)).map(Ruling::Resolved),
            now,
        ))
    }

    pub fn take_back(&self, ids: Vec<String>, caller: Caller, now: Moment) -> Result<String> {
        caller.require_person()?;
        if let Some(unknown) = ids.iter().find(|id| !self.by_id.contains_key(*id)) {
            refuse!(NotFound, "there is no dismissal `{unknown}`");
        }
        Ok(lines(ids.into_iter().map(Ruling::TakenBack), now))
    }
}
