//! What may follow a review that timed out, other than a retry.

use std::collections::BTreeSet;

use super::host::{self, failed};
use super::session::{Flow, Session};
use super::{archiving, compare, holds, owed, tree};
use crate::change::{Difference, stays_inside};
use crate::documents::ledger::{self, Ledger, OwedReview};
use crate::documents::spec;
use crate::error::Result;
use crate::failure::Failure;
use crate::history::detail::{Launch, Salvage, Subject};
use crate::history::event::DispatchEvent;
use crate::history::for_a_row;
use crate::history::row::Identity;
use crate::text::{sha256, some_of};
use crate::wit::{Action, ErrorCode, NewCommit, Reply, Source, TextFile};

pub async fn defer(session: &mut Session, identity: &Identity, failure: &Failure, provider: &str) -> Result<()> {
    let mut uncommitted = match session.dispatch(identity.gate)?.subject().cloned() {
        Some(subject) => for_a_row(uncommitted(session, &subject).await?),
        None => Vec::new(),
    };
    uncommitted.extend(leftovers(session, identity, failure));
    uncommitted.sort_unstable();
    uncommitted.dedup();
    let reason = format!("The review gave no result: {}. The work is kept, and nothing was committed.", failure.reason);
    owed::file(session, owed::review(session, identity, ledger::DEFERRAL, reason, uncommitted)).await?;
    holds::for_deferral(session, identity, failure, provider)
}

pub async fn consider(session: &mut Session, identity: &Identity, failure: &Failure) -> Result<()> {
    let obstacle = match obstacle(session, identity, failure).await {
        Err(error) if error.code == ErrorCode::DocumentInvalid => Some(error.message),
        obstacle => obstacle?,
    };
    match obstacle {
        Some(reason) => give_up(session, identity, reason),
        None => session.record(identity, DispatchEvent::SalvagePrepared),
    }
}

fn give_up(session: &mut Session, identity: &Identity, reason: String) -> Result<()> {
    session.news.note(format!("The work was not salvaged: {reason}."));
    session.record(identity, DispatchEvent::SalvageFailed(crate::text::one_line(&reason, 1000)))
}

async fn obstacle(session: &mut Session, identity: &Identity, failure: &Failure) -> Result<Option<String>> {
    let Some((launch, subject)) = salvageable(session, identity)? else {
        return Ok(Some("there is no snapshot of it".to_owned()));
    };
    let verification = session.history.verification(launch.verification.as_ref());
    if session.call.selection.is_some() {
        return Ok(Some("the review is of a selection, and not of all that would be committed".to_owned()));
    } else if launch.isolated {
        return Ok(Some("it ran in an isolated worktree".to_owned()));
    } else if !verification.is_some_and(|run| run.failures.is_empty()) {
        return Ok(Some("its verify commands did not pass".to_owned()));
    }
    match tree::spec_path(session) {
        None if !session.call.intent.done => {
            return Ok(Some("there is no spec, and the run was not started with --done".to_owned()));
        }
        None => {}
        Some(path) => {
            let status = reviewed_spec(session, &path, &subject).await?.and_then(|(text, _)| spec::status(&text));
            if !matches!(status.as_deref(), Some("done" | "in-review")) {
                return Ok(Some(format!(
                    "the status in {path} is `{}`, not `done` or `in-review`",
                    status.unwrap_or_default()
                )));
            }
        }
    }
    let uncommitted = uncommitted(session, &subject).await?;
    let (_, bytes) = owed::ledger(session).await?.unwrap_or_default();
    let claim = Ledger::parse(&bytes)?.claim_on(&uncommitted, &owed_review(session, identity, failure));
    Ok(claim.map(|(number, path)| format!("{path} holds edits that were left unreviewed under {}", ledger::id(number))))
}

/// Every step finds what a crashed session did already, so there is one commit and one entry.
pub async fn commit(session: &mut Session, identity: &Identity, failure: &Failure) -> Flow<()> {
    let (Some((launch, subject)), Some((ledger_path, on_disk))) =
        (salvageable(session, identity)?, owed::ledger(session).await?)
    else {
        return Ok(give_up(session, identity, "this host cannot commit".to_owned())?);
    };
    let owed = owed_review(session, identity, failure);
    let is_versioned = stays_inside(&ledger_path);
    let committed = if is_versioned {
        host::read(session, &ledger_path, Source::Tree(subject.tree.to_string())).await?
    } else {
        None
    }
    .unwrap_or_default();
    let (on_disk, committed) = (Ledger::parse(&on_disk)?, Ledger::parse(&committed)?);
    let number = owed::number(session, &owed, &[&on_disk, &committed]).await?;
    let entry = ledger::id(number);

    let ledger = if is_versioned { committed.with(&owed, number) } else { None };
    let mut files: Vec<_> = ledger.map(|text| TextFile { path: ledger_path.clone(), text }).into_iter().collect();
    if let Some(path) = tree::spec_path(session)
        && let Some((text, true)) = reviewed_spec(session, &path, &subject).await?
    {
        files.extend(spec::moved_forward(&text).map(|text| TextFile { path, text }));
    }
    let edits = compare::listing(session, &subject.commit, &subject.tree).await?.unwrap_or_default();
    let generated: BTreeSet<_> = session.history.verifications.iter().flat_map(|run| &run.byproducts).collect();
    let new_files = edits.by_path().filter(Difference::is_added);
    let omit: Vec<_> = new_files.map(|file| file.path().name()).filter(|path| generated.contains(path)).collect();
    if !omit.is_empty() {
        session.news.note(format!("Files that the verify commands created are not committed: {}.", some_of(&omit)));
    }
    let marker = launch.token.trailer();
    let OwedReview { plan, gate, .. } = &owed;
    let message = format!(
        "Salvage the verified work of {plan}\n\nIts {gate} review gave no result: {}.\nThe verify commands passed. This is not an approval.\n\nReview-Owed: {gate} {} of {plan} ({entry})\n{marker}\n",
        failure.reason, identity.step
    );
    let commit = match session
        .ask(Action::Commit(NewCommit {
            parent: subject.commit.into(),
            tree: subject.tree.into(),
            files,
            omit,
            message,
            marker,
            spares_staged: false,
        }))
        .await
    {
        Reply::Located(commit) => commit,
        Reply::Failed(reason) => {
            return Ok(give_up(session, identity, session.secrets.mask(&reason))?);
        }
        other => return Err(failed(other).into()),
    };

    owed::publish(session, &owed, number).await?;
    // The files on disk follow last, so a refused commit leaves them as they were.
    if let Some(text) = on_disk.with(&owed, number) {
        host::write(session, &ledger_path, text).await?;
    }
    if let Some((path, text)) = tree::spec(session).await?
        && let Some(text) = spec::moved_forward(&text)
    {
        host::write(session, &path, text).await?;
    }
    let dispatch = session.dispatch(identity.gate)?;
    let mut findings =
        session.history.gate(identity.gate).tracker.after_salvage(dispatch.reported_findings(), dispatch.advice());
    archiving::assign_archive_ids(session, identity, &mut findings);
    archiving::archive(session, identity, &findings).await?;

    session.news.note(format!("Committed as {commit:.12}. The review is still owed; it is {entry} in {ledger_path}."));
    if !owed.uncommitted.is_empty() {
        session.news.note(format!(
            "The reviewer's own edits are not in the commit, and are left in the tree: {}.",
            some_of(&owed.uncommitted)
        ));
    }
    // The gate ends here, and from then on a snapshot has the reviewers' leftovers too.
    let left = tree::subject_with_leftovers(session).await?;
    let salvage = Salvage { commit: commit.into(), entry, left, findings };
    Ok(session.record(identity, DispatchEvent::Salvaged(salvage))?)
}

fn salvageable(session: &Session, identity: &Identity) -> Result<Option<(Launch, Subject)>> {
    let dispatch = session.dispatch(identity.gate)?;
    Ok(dispatch.launch.clone().zip(dispatch.subject().cloned()))
}

fn owed_review(session: &Session, identity: &Identity, failure: &Failure) -> OwedReview {
    let reason = format!(
        "The review gave no result: {}. The verify commands passed, so the work was committed unreviewed.",
        failure.reason
    );
    owed::review(session, identity, ledger::SALVAGE, reason, leftovers(session, identity, failure))
}

/// The spec as it was before the reviewer ran, and whether it is in the snapshot.
async fn reviewed_spec(session: &mut Session, path: &str, subject: &Subject) -> Result<Option<(String, bool)>> {
    if stays_inside(path)
        && let Some(text) = host::read_text(session, path, Source::Tree(subject.tree.to_string())).await?
    {
        return Ok(Some((text, true)));
    }
    let on_disk = host::read_text(session, path, Source::Disk).await?;
    Ok(on_disk.filter(|text| Some(sha256(text)) == subject.spec_digest).map(|text| (text, false)))
}

async fn uncommitted(session: &mut Session, subject: &Subject) -> Result<Vec<String>> {
    let edits = compare::listing(session, &subject.commit, &subject.tree).await?.unwrap_or_default();
    Ok(edits.names().collect())
}

/// What the dispatch's reviewers changed or created.
fn leftovers(session: &Session, identity: &Identity, failure: &Failure) -> Vec<String> {
    let created = session.history.gate(identity.gate).open.iter().flat_map(|dispatch| &dispatch.leftovers);
    failure.fenced.iter().chain(created).cloned().collect()
}
