//! Records what a corrector changed, reports it, and commits it if asked to.

use std::collections::BTreeSet;

use super::host::{self, failed};
use super::session::Session;
use super::worktree::Listing;
use super::{compare, sandbox, tree};
use crate::change::Difference;
use crate::error::Result;
use crate::history::detail::{CorrectorEdits, Doubt, Launch};
use crate::history::event::PlanEvent;
use crate::history::for_a_row;
use crate::history::row::Identity;
use crate::reply::Finding;
use crate::text::{clip, one_line, some_of};
use crate::wit::{self, Action, FindingState, NewCommit, Omission, Reply, Span, Transplant};

const SUBJECT_CHARS_MAX: usize = 72;
const FINDINGS_NAMED_MAX: usize = 50;

/// An attempt that failed leaves its edits too, unless it ran in a sandbox.
pub async fn record(session: &mut Session, identity: &Identity, launch: &Launch, has_succeeded: bool) -> Result<()> {
    let is_known = session.history.corrections.edits.iter().any(|edits| edits.token == launch.token);
    let (Some(subject), false) = (&launch.subject, is_known || (launch.isolated && !has_succeeded)) else {
        return Ok(());
    };
    let after = match sandbox::span(session, launch).await? {
        Some(span) => span.after.into(),
        None => tree::present(session).await?.map_or_else(|| subject.tree.clone(), |now| now.tree),
    };
    note_unrecorded_edits(session, launch).await?;
    let listing = compare::listing(session, &subject.tree, &after).await?.unwrap_or_default();
    let files = for_a_row(listing.names());
    if files.is_empty() {
        return Ok(());
    }
    // A session that has launched nothing has found this attempt, and did not see it end.
    let doubt = if session.news.launched == 0 && !launch.isolated && !session.settings.is_disposable() {
        Some(Doubt::Unwatched)
    } else {
        may_uncover_files(&listing).then_some(Doubt::IgnoreRulesChanged)
    };
    host::perform(session, Action::Retain(after.to_string())).await?;
    let (Identity { gate, step, .. }, token, before) = (identity, launch.token.clone(), subject.tree.clone());
    session.record_for_plan(PlanEvent::Edited(CorrectorEdits {
        gate: *gate,
        step: *step,
        token,
        before,
        after,
        files,
        doubt,
    }))
}

/// No snapshot has the files that are left out.
async fn note_unrecorded_edits(session: &mut Session, launch: &Launch) -> Result<()> {
    let Some(now) = tree::present(session).await? else { return Ok(()) };
    let known: BTreeSet<_> = launch.left_out.iter().filter(|file| file.edit.is_some()).map(|file| &file.path).collect();
    let new = now.withheld.iter().filter(|file| file.reason != Omission::Report && !known.contains(&file.path));
    let names: Vec<_> = new.map(|file| file.path.clone()).collect();
    if !names.is_empty() {
        let names = some_of(&names);
        session
            .news
            .note(format!("The corrector changed {names}, which is left out, and so cannot be shown or undone."));
    }
    Ok(())
}

/// A file that is no longer ignored looks like a new one.
fn may_uncover_files(listing: &Listing) -> bool {
    let has_old_rules = |file: Difference| file.path().file_name() == b".gitignore" && !file.is_added();
    listing.by_path().any(has_old_rules) && listing.by_path().any(|file| file.is_added())
}

/// Those of all the attempts of one dispatch, less what a person took back.
pub fn of_dispatch(session: &Session, identity: &Identity) -> Vec<CorrectorEdits> {
    let is_own = |edits: &&CorrectorEdits| (edits.gate, edits.step) == (identity.gate, identity.step);
    session.history.corrections.standing().filter(is_own).cloned().collect()
}

/// From the rows alone.
pub fn views(session: &Session) -> Vec<wit::CorrectorEdits> {
    let view = |edits: &CorrectorEdits| wit::CorrectorEdits {
        gate: edits.gate,
        step: edits.step,
        before: edits.before.to_string(),
        after: edits.after.to_string(),
        files: edits.files.clone(),
        uncommitted: Vec::new(),
        undone: session.history.corrections.is_undone(&edits.token),
    };
    session.history.corrections.edits.iter().map(view).collect()
}

pub async fn mark_uncommitted(session: &mut Session, all: &mut [wit::CorrectorEdits]) -> Result<()> {
    if !all.is_empty()
        && let Some(now) = tree::on_disk(session).await?
    {
        let uncommitted: BTreeSet<_> = tree::uncommitted(session, &now).await?;
        for edits in all {
            if edits.undone || !edits.files.iter().any(|file| uncommitted.contains(file)) {
                continue;
            }
            let missing = missing_from(session, &now.commit, &edits.before, &edits.after).await?;
            edits.uncommitted =
                edits.files.iter().filter(|it| uncommitted.contains(*it) && missing.contains(*it)).cloned().collect();
        }
    }
    Ok(())
}

/// The files in which a commit lacks some of these edits. A person's other edits of a file say nothing about that.
pub async fn missing_from(session: &mut Session, commit: &str, before: &str, after: &str) -> Result<BTreeSet<String>> {
    let lacking = match transplant(session, before.to_owned(), after.to_owned(), commit).await? {
        Ok(tree) => compare::known_listing(session, commit, &tree).await?,
        Err(_) => compare::listing(session, before, after).await?.unwrap_or_default(),
    };
    Ok(lacking.names().collect())
}

/// The tree that `onto` becomes with the edits from `before` to `after`, or the files in which they conflict.
pub async fn transplant(
    session: &mut Session,
    before: String,
    after: String,
    onto: &str,
) -> Result<std::result::Result<String, Vec<String>>> {
    if before == onto {
        return Ok(Ok(after));
    }
    match session.ask(Action::Transplant(Transplant { edits: Span { before, after }, onto: onto.to_owned() })).await {
        Reply::Located(tree) => Ok(Ok(tree)),
        Reply::Conflicted(files) => Ok(Err(files)),
        other => Err(failed(other)),
    }
}

/// Commits a finished correction, and nothing of the person's. If that cannot be done, it says why and goes on.
pub async fn commit(session: &mut Session, identity: &Identity, answered: &[Finding]) -> Result<()> {
    let all = of_dispatch(session, identity);
    let (Some(parent), Some(last)) =
        (session.dispatch(identity.gate)?.subject().map(|it| it.commit.to_string()), all.last())
    else {
        return Ok(());
    };
    if let Some(doubt) = all.iter().find_map(|edits| edits.doubt) {
        session.news.note(format!("A correction is not committed, since it may hold work of yours: {doubt}."));
        return Ok(());
    }
    let mut tree = parent.clone();
    for edits in &all {
        tree = match transplant(session, edits.before.to_string(), edits.after.to_string(), &tree).await? {
            Ok(tree) => tree,
            Err(files) => {
                let files = some_of(if files.is_empty() { &edits.files } else { &files });
                session
                    .news
                    .note(format!("A correction is not committed, since it builds on uncommitted work in {files}."));
                return Ok(());
            }
        };
    }
    if compare::known_listing(session, &parent, &tree).await?.all.is_empty() {
        return Ok(());
    }
    let marker = last.token.trailer();
    let message = message(session, identity, answered, &marker);
    let commit = NewCommit { parent, tree, files: Vec::new(), omit: Vec::new(), message, marker, spares_staged: true };
    match session.ask(Action::Commit(commit)).await {
        Reply::Located(commit) => session.news.note(format!("Committed the correction as {commit:.12}.")),
        Reply::Failed(reason) => {
            session.news.note(format!("A correction is not committed: {}.", session.secrets.mask(&reason)))
        }
        other => return Err(failed(other)),
    }
    Ok(())
}

fn message(session: &Session, identity: &Identity, answered: &[Finding], marker: &str) -> String {
    let fixed: Vec<_> = answered.iter().filter(|it| !it.disputed && it.state != FindingState::Advice).collect();
    let subject = match fixed[..] {
        [] => format!("Answer the {} findings", identity.gate),
        [only] => format!("Fix {}: {}", only.id, only.title),
        _ => format!("Fix {}", fixed.iter().map(|finding| finding.id.as_str()).collect::<Vec<_>>().join(", ")),
    };
    let named = fixed.iter().take(FINDINGS_NAMED_MAX).map(|finding| {
        let place = finding.at_place();
        format!("- {}\n", one_line(&format!("{} [{}]{place}: {}", finding.id, finding.severity, finding.title), 300))
    });
    let (subject, named, plan) = (clip(&subject, SUBJECT_CHARS_MAX), named.collect::<String>(), &session.history.id);
    format!("{subject}\n\n{named}\nReview-Correction: {} {} of {plan}\n{marker}\n", identity.gate, identity.step)
        .replace("\n\n\n", "\n\n")
}
