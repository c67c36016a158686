//! All of a project's plans, each judged as `status` would judge it.

use std::collections::{HashMap, VecDeque};

use super::judging::{self, Reader};
use crate::driver::Session;
use crate::driver::locate::{self, Purpose};
use crate::error::{Error, Result};
use crate::git::ancestry::Ancestry;
use crate::git::refs::Listing;
use crate::git::worktrees::{self, Branch};
use crate::project::{Project, settings};
use crate::wit::{Action, Branches, Goal, Outcome, Reply, Status, Word};

/// Each costs a walk over all branches, and a project has few base branches.
const ANCESTRIES_MAX: usize = 4;
/// About what two plans ask.
const ANSWERS_KEPT: usize = 24;

/// One plan in a list.
pub struct Listed {
    pub plan: String,
    /// Of its last event, in milliseconds since the Unix epoch.
    pub updated_at: Option<u64>,
    /// True also if it is damaged, and so has no outcome that could say so.
    pub is_superseded: bool,
    pub outcome: Result<Outcome>,
}

impl Listed {
    pub(super) fn new(plan: String, outcome: Result<Outcome>) -> Self {
        let updated_at = outcome.as_ref().ok().and_then(|outcome| unix_ms(outcome.about.updated_at.as_ref()?));
        let is_superseded = outcome.as_ref().is_ok_and(|outcome| outcome.status == Status::Superseded);
        Self { plan, updated_at, is_superseded, outcome }
    }

    /// As the JSON has it. An error may be `BUSY` or `ABORTED`.
    pub fn status_word(&self) -> String {
        match &self.outcome {
            Err(Error::Busy(_)) => "BUSY".to_owned(),
            Err(Error::Interrupted) => Status::Aborted.shout(),
            _ => self.status().shout(),
        }
    }

    pub fn status(&self) -> Status {
        if self.is_superseded {
            Status::Superseded
        } else {
            self.outcome.as_ref().map_or(Status::Error, |it| it.status)
        }
    }
}

/// How many plans have each status, the most favourable first: `2 APPROVED, 1 HELD`.
pub fn tally<'a>(plans: impl Iterator<Item = &'a Listed>) -> String {
    let mut statuses: Vec<_> = plans.map(|listed| (listed.status() as u8, listed.status_word())).collect();
    statuses.sort();
    let counts = statuses.chunk_by(|a, b| a == b).map(|alike| format!("{} {}", alike.len(), alike[0].1));
    counts.collect::<Vec<_>>().join(", ")
}

impl From<Outcome> for Listed {
    fn from(outcome: Outcome) -> Self {
        Self::new(outcome.plan.clone(), Ok(outcome))
    }
}

fn unix_ms(time: &str) -> Option<u64> {
    time.parse::<jiff::Timestamp>().ok()?.as_millisecond().try_into().ok()
}

/// Oldest first. A plan that cannot be read hides no other.
pub fn list(project: &Project, since_unix_ms: Option<u64>) -> Result<Vec<Listed>> {
    let (mut reader, mut plans) = (Remembering::new(project)?, Vec::new());
    for id in project.store().plans()? {
        let name = locate::exact_name(project, &id)?;
        let (first, place) = (name.first.clone(), name.place.unwrap_or(1));
        let session = Session::open_named(project, name, Purpose::ReadOnly);
        let about = session.as_ref().ok().map(|session| session.procedure.about()).transpose()?.transpose()?;
        let updated_at = about.and_then(|about| unix_ms(&about.updated_at?));
        if updated_at.zip(since_unix_ms).is_some_and(|(updated_at, since)| updated_at < since) {
            continue;
        }
        let mut listed =
            Listed::new(id, session.and_then(|session| judging::judge(session, Goal::Overview, &mut reader)));
        listed.is_superseded |= listed.outcome.is_err() && locate::has_successor(project, &first, place)?;
        plans.push(Listed { updated_at, ..listed });
    }
    project.location.repository.iter().for_each(|repository| repository.end_comparing());
    plans.sort_by_key(|listed| listed.updated_at);
    Ok(plans)
}

/// Starting git takes longer than all else that a plan needs, so what many plans ask is asked once.
#[derive(Default)]
struct Remembering {
    branches: HashMap<String, Branch>,
    listing: Option<Listing>,
    /// The listing's answers, by the names that were asked for.
    named: HashMap<Vec<String>, Branches>,
    /// The latest other worktree. Each keeps processes and files open.
    checkout: Option<Project>,
    /// By the base's refs. `None` if git could not give it.
    ancestries: HashMap<Vec<String>, Option<Ancestry>>,
    /// Each with the branch that it was asked about, the latest first.
    answers: VecDeque<(Option<String>, Action, Reply)>,
}

impl Remembering {
    fn new(project: &Project) -> Result<Self> {
        let Ok(repository) = project.repository_with_commit() else { return Ok(Self::default()) };
        let branches = worktrees::branches(repository, &[])?.into_iter().map(|branch| (branch.name.clone(), branch));
        Ok(Self { branches: branches.collect(), listing: Some(Listing::take(repository)?), ..Self::default() })
    }

    fn answer(&mut self, session: &mut Session, action: Action) -> Result<Reply> {
        if let (Action::Branches(names), Some(listing)) = (&action, &self.listing) {
            return Ok(Reply::Listed(
                self.named.entry(names.clone()).or_insert_with(|| listing.branches(names)).clone(),
            ));
        } else if let Action::MergeBase(revisions) = &action
            && let Some(commit) = self.merge_base(session.project, revisions)
        {
            return Ok(Reply::Located(commit));
        }
        let branch = session.project.branch().map(str::to_owned);
        let known = self.answers.iter().position(|(asked_on, asked, _)| *asked_on == branch && *asked == action);
        let reply = match known.and_then(|index| self.answers.remove(index)) {
            Some((.., reply)) => reply,
            None => session.perform(action.clone(), &mut |_| {})?,
        };
        self.answers.push_front((branch, action, reply.clone()));
        self.answers.truncate(ANSWERS_KEPT);
        Ok(reply)
    }

    /// `None` if git must be asked for this very one.
    fn merge_base(&mut self, project: &Project, revisions: &[String]) -> Option<String> {
        let (commit, bases) = revisions
            .split_first()
            .filter(|(commit, _)| project.tip.as_ref().is_some_and(|tip| tip.commit == **commit))?;
        let is_worth_reading =
            self.ancestries.len() < ANCESTRIES_MAX && bases.iter().all(|base| base.starts_with("refs/"));
        if is_worth_reading && !self.ancestries.contains_key(bases) {
            let tips = self.branches.values().map(|branch| branch.commit.as_str());
            self.ancestries
                .insert(bases.to_vec(), Ancestry::read(project.repository_with_commit().ok()?, tips, bases).ok());
        }
        self.ancestries.get(bases)?.as_ref()?.merge_base(commit).map(str::to_owned)
    }
}

impl Reader for Remembering {
    fn branch(&mut self, _: &Project, name: &str) -> Result<Option<Branch>> {
        Ok(self.branches.get(name).cloned())
    }

    fn project_on(&mut self, project: &Project, branch: &Branch) -> Result<Project> {
        if let Some(known) = self.checkout.as_ref().filter(|known| known.branch() == Some(&branch.name)) {
            return Ok(known.clone());
        }
        let there = project.on_branch(branch)?;
        if there.tip.is_none() {
            self.checkout = Some(there.clone());
        }
        Ok(there)
    }

    fn run(&mut self, session: &mut Session, goal: Goal) -> Result<Outcome> {
        session.begin(goal, settings::for_session(session.project, false)?)?;
        let mut reply = Reply::Done;
        loop {
            reply = match session.next(&reply, &mut |_| {})? {
                Action::Finish(result) => return Ok(result?),
                action => self.answer(session, action)?,
            };
        }
    }
}
