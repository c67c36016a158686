//! Runs the user's verify commands, once for each tree that passes them.

use std::collections::BTreeSet;

use super::losses::{self, Loss};
use super::session::{Flow, Halt, Session};
use super::{compare, holds, host, job, selection, tree};
use crate::history::detail::{Launch, Verification};
use crate::history::event::PlanEvent;
use crate::history::for_a_row;
use crate::history::row::Identity;
use crate::jobs::{self, JobSpec, Place};
use crate::model::TreeId;
use crate::prompt::{Checks, Prompt};
use crate::reply::{Finding, VERIFY, tool_output};
use crate::settings::{OnTimeout, Provider};
use crate::text::sha256;
use crate::wit::{Action, EndingClass, ErrorCode, Gate, Role, Severity, Step, Stop};

/// The files that the commands have written.
#[derive(Default)]
struct Output {
    created: BTreeSet<String>,
    /// With no uncommitted edits of anybody else's in them.
    regenerated: BTreeSet<String>,
}

/// Why the commands gave no result.
enum Interruption {
    /// With the reason.
    CannotStart(String),
    Halt(Halt),
}

impl<T: Into<Halt>> From<T> for Interruption {
    fn from(halt: T) -> Self {
        Self::Halt(halt.into())
    }
}

enum Pass {
    Finished { failures: Vec<Finding>, has_edited: bool },
    Held,
}

/// Returns the digest of the verification that holds for the tree as it is now. If the commands
/// cannot start or destroy work, the gate is held.
pub async fn ensure(session: &mut Session, identity: &Identity) -> Flow<Option<String>> {
    // The critic is not held to the commands, but a salvage at its gate is.
    let may_salvage = session.settings.gate(identity.gate).on_timeout == OnTimeout::SalvageIfDone;
    if session.settings.verify.is_empty()
        || !identity.step.is_review()
        || (identity.gate == Gate::Critic && !may_salvage)
    {
        return Ok(None);
    }
    if !selection::is_what_commands_see(session).await? {
        session.news.note("The verify commands did not run, since the files on disk are not those under review.");
        return Ok(None);
    }
    let digest = verification_digest(session).await?;
    // A correction may mend what no tree shows, such as an ignored file, so a failure holds for one step.
    let holds = |run: &Verification| run.failures.is_empty() || (run.gate, run.step) == (identity.gate, identity.step);
    if session.history.verification(Some(&digest)).is_some_and(holds) {
        return Ok(Some(digest));
    }
    let (started_ms, mut output) = (session.now().unix_ms, Output::default());
    let mut pass = run_commands(session, identity, &mut output).await?;
    // A formatter or the user changed files meanwhile, so the result is about another tree.
    if matches!(pass, Pass::Finished { has_edited: true, .. }) {
        pass = run_commands(session, identity, &mut output).await?;
    }
    let Pass::Finished { failures, .. } = pass else { return Ok(None) };
    let verification = Verification {
        gate: identity.gate,
        step: identity.step,
        digest: verification_digest(session).await?,
        failures,
        byproducts: for_a_row(output.created),
        regenerated: for_a_row(output.regenerated),
        elapsed_ms: session.now().unix_ms.saturating_sub(started_ms),
    };
    let digest = verification.digest.clone();
    session.record_for_plan(PlanEvent::Verified(verification))?;
    Ok(Some(digest))
}

/// What an attempt is told of the commands. A corrector hears how they went at the last review.
pub fn checks(session: &Session, gate: Gate, launch: &Launch) -> Checks {
    let commands: Vec<_> =
        session.settings.verify_at(gate).iter().map(|command| session.secrets.mask(command)).collect();
    let last_review = session.history.gate(gate).finished.last().and_then(|finished| finished.dispatch.launch.as_ref());
    let verified = if launch.role.edits() { last_review } else { Some(launch) };
    let run = session.history.verification(verified.and_then(|launch| launch.verification.as_ref()));
    let as_typed = commands.iter().map(|command| session.settings.as_typed_at_root(command)).collect();
    let (Some(run), false) = (run, gate == Gate::Critic) else {
        return Checks { commands: as_typed, ..Checks::default() };
    };
    let has_passed = |command: &&String| {
        let title = failure(gate, command, "").title;
        run.failures.iter().all(|failure| failure.title != title)
    };
    let passed = commands.iter().filter(has_passed).cloned().collect();
    Checks { commands: as_typed, passed, failures: if launch.role.edits() { Vec::new() } else { run.failures.clone() } }
}

fn failure(gate: Gate, command: &str, detail: &str) -> Finding {
    Finding::new(gate, VERIFY, Severity::High, &format!("The verify command fails: {command}"), detail)
}

async fn verification_digest(session: &mut Session) -> Flow<String> {
    // With no versions, nothing shows that a tree is the same as before.
    let tree = tree::on_disk(session).await?.map(|now| now.tree.into()).unwrap_or_else(|| session.unguessable());
    let commands: Vec<_> = session.settings.verify.iter().map(|it| session.settings.as_typed_at_root(it)).collect();
    Ok(sha256(format!("{tree}\0{}", commands.join("\0"))))
}

async fn run_commands(session: &mut Session, identity: &Identity, output: &mut Output) -> Flow<Pass> {
    let before = tree::on_disk(session).await?;
    let withheld =
        losses::stamped(session, before.as_ref().map_or(Vec::new(), |before| before.withheld.to_vec())).await;
    let failures = failures(session, identity, before.as_ref().map(|before| &before.tree)).await;
    // Commands that were stopped halfway may have done their harm already.
    let (Some(before), Some(after)) = (before, tree::on_disk(session).await?) else {
        return finish(session, identity, failures, false);
    };
    let earlier = session.history.verifications.iter().flat_map(|run| run.byproducts.iter().chain(&run.regenerated));
    let own: BTreeSet<_> = earlier.chain(&output.created).chain(&output.regenerated).cloned().collect();
    if !session.settings.is_isolated() {
        let discarded = losses::discarded_edits(session, &before, &own).await?;
        let wiped = losses::wiped_change(session, &before.base.commit, &before.tree, &after.tree).await?;
        let deleted = losses::deleted_withheld(session, &before.tree, &withheld).await?;
        if let Some(loss) = Loss::and(wiped.or(discarded), deleted) {
            holds::for_loss(session, identity, "A verify command", loss, &before.tree)?;
            return Ok(Pass::Held);
        }
    }
    let since = compare::known_listing(session, &before.tree, &after.tree).await?;
    let (created, edited): (Vec<_>, Vec<_>) = since.by_path().partition(|file| file.is_added());
    output.created.extend(created.iter().map(|file| file.path().name()));
    if session.settings.is_disposable() {
        // They go with the tree, so no verdict may rest on them.
        session.worktree.generated.extend(created.iter().map(|file| file.path().name()));
        session.worktree.may_have_changed();
    }
    if !edited.is_empty() {
        let users: BTreeSet<_> = compare::known_listing(session, &before.commit, &before.tree).await?.names().collect();
        output.regenerated.extend(edited.iter().map(|file| file.path().name()).filter(|name| !users.contains(name)));
    }
    finish(session, identity, failures, !edited.is_empty())
}

fn finish(
    session: &mut Session,
    identity: &Identity,
    failures: Result<Vec<Finding>, Interruption>,
    has_edited: bool,
) -> Flow<Pass> {
    match failures {
        Ok(failures) => Ok(Pass::Finished { failures, has_edited }),
        Err(Interruption::Halt(halt)) => Err(halt),
        Err(Interruption::CannotStart(reason)) => {
            holds::because(
                session,
                identity,
                &format!("A verify command cannot run: {reason}. Install it, or mend `verify`."),
            )?;
            Ok(Pass::Held)
        }
    }
}

async fn failures(
    session: &mut Session,
    identity: &Identity,
    tree: Option<&TreeId>,
) -> Result<Vec<Finding>, Interruption> {
    let mut failures = Vec::new();
    for command in session.settings.verify.clone() {
        failures.extend(run_command(session, identity, &command, tree).await?);
    }
    Ok(failures)
}

async fn run_command(
    session: &mut Session,
    identity: &Identity,
    command: &str,
    tree: Option<&TreeId>,
) -> Result<Option<Finding>, Interruption> {
    let token = session.new_token();
    let spec = JobSpec {
        token: token.clone(),
        role: Role::Verifier,
        model: None,
        place: Some(Place { plan: &session.history.id, gate: identity.gate, step: identity.step, part: None }),
        ordinal: 0,
        limits: session.settings.verify_limits,
        prompt: Prompt::default(),
        sandbox: if session.settings.is_isolated() { tree } else { None },
        base_settings: None,
    };
    let job =
        jobs::job(&session.settings, &Provider::shell_command(VERIFY, session.settings.verify_folder(), command), spec);
    let ending = job::run(session, job, tree.cloned()).await?.map_err(|failure| {
        ErrorCode::HostFailed.because(format!("a verify command failed to run: {}", failure.reason))
    })?;
    if session.settings.is_isolated() {
        host::perform(session, Action::Discard(token.into())).await?;
    }
    let how = match (ending.class, ending.exit_code) {
        _ if ending.stop == Some(Stop::Aborted) => return Err(Halt::Aborted.into()),
        // Before any correction, a command that does not exist is a mistake of the user's.
        (EndingClass::Configuration, _) if identity.step == Step::Initial => {
            return Err(Interruption::CannotStart(ending.reason.trim_end_matches('.').to_owned()));
        }
        (EndingClass::Completed, Some(0)) => return Ok(None),
        (EndingClass::Completed, code) => format!("it exited with code {}", code.unwrap_or(-1)),
        _ => ending.reason.clone(),
    };
    let detail = format!("When it ran, {how}.\n{}", tool_output(&ending));
    Ok(Some(failure(identity.gate, &session.secrets.mask(command), &detail)))
}
