//! What each goal does, and who may ask for it.

use strum::VariantArray;

use super::config_trust::require_trusted_configuration;
use super::session::{Flow, Halt, Session, halted};
use super::{
    approval, archiving, corrections, delivery, dismissals, forecast, gate, obeyed_files, opening, operator, owed,
    planned, ruling_log, selection, status, succession, tree, undo,
};
use crate::change::{Omitted, stays_inside};
use crate::error::{Result, refuse};
use crate::history::detail::{Extent, Intent};
use crate::history::event::DispatchEvent;
use crate::history::gate::Admission;
use crate::history::row::Identity;
use crate::names::is_pipeline_id;
use crate::text::printable;
use crate::wit::{
    self, Caller, Context, Correction, ErrorCode, Gate, Goal, Outcome, Resume, Role, Run, Status, Succession,
};

/// Tasks and answers are stored in rows.
const TEXT_BYTES_MAX: usize = 1 << 20;

pub fn may_launch(goal: &Goal) -> bool {
    // Opening launches nothing itself, and is where an orchestrator learns of a mistake.
    matches!(goal, Goal::Open | Goal::Succeed | Goal::Run(_) | Goal::DryRun(_) | Goal::Dispatch(_) | Goal::Resume(_))
}

pub async fn pursue(session: &mut Session, goal: Goal, context: Context) -> Result<Outcome> {
    let is_glance = is_glance(&goal);
    session.call.is_overview = goal == Goal::Overview;
    let mut outcome = reach(session, goal, context).await?;
    // The status of an unfinished plan needs nothing else of git, and is asked for often.
    let is_at_hand = !is_glance || session.worktree.present().is_some();
    // Each correction would cost a merge, and a list may have a thousand plans whose work is past.
    let is_past = session.call.is_overview && matches!(outcome.status, Status::Stale | Status::Superseded);
    if is_at_hand && !is_past && outcome.status != Status::Aborted && opening::branch_elsewhere(session).is_none() {
        corrections::mark_uncommitted(session, &mut outcome.edits).await?;
    }
    if session.settings.is_disposable() {
        outcome.unsaved = tree::unsaved(session).await?;
    }
    outcome.overruled = outcome.status == Status::ClosedWithTbr && is_cleared(&outcome);
    Ok(outcome)
}

fn is_glance(goal: &Goal) -> bool {
    matches!(goal, Goal::Status | Goal::Check | Goal::Overview)
}

async fn reach(session: &mut Session, goal: Goal, context: Context) -> Result<Outcome> {
    check_caller(session, &goal)?;
    let pipeline_id = check_context(session, context)?;
    let may_renew = matches!(goal, Goal::Run(_) | Goal::DryRun(_) | Goal::Succeed);
    if !may_renew {
        session.history.intact()?;
    }
    if !may_renew && !is_glance(&goal) && !matches!(goal, Goal::Open | Goal::Dismiss(_)) {
        opening::require_open(session)?;
    }
    selection::settle(session).await?;
    ruling_log::heed(session).await?;
    match goal {
        Goal::Status | Goal::Overview
            if session.history.pipeline_id.is_none() && opening::own_branch(session).is_some() => {}
        Goal::Status | Goal::Check | Goal::Overview => {
            opening::require_history(session)?;
            let outcome = status::report(session).await?;
            let is_unproved = goal == Goal::Check && is_cleared(&outcome) && !outcome.passes;
            return Ok(Outcome { status: if is_unproved { Status::Stale } else { outcome.status }, ..outcome });
        }
        Goal::Open => {
            require_trusted_configuration(session).await?;
            opening::require_recorded_choices(session).await?;
            opening::open(session, pipeline_id).await?;
        }
        Goal::Succeed => {
            let result = succeed(session, pipeline_id).await;
            return halted(status::summary(session), result);
        }
        Goal::Deliver => {
            delivery::deliver(session).await?;
            return status::report(session).await;
        }
        Goal::Run(request) => {
            let result = run(session, request, pipeline_id).await;
            return report_run(session, result).await;
        }
        Goal::DryRun(request) => {
            let result = dry_run(session, request, pipeline_id).await;
            return report_run(session, result).await;
        }
        Goal::Dispatch(dispatch) => {
            let identity = admit(session, dispatch)?;
            require_trusted_configuration(session).await?;
            return dispatch_once(session, &identity).await;
        }
        Goal::Resume(request) => return resume(session, request).await,
        Goal::Dismiss(request) => {
            opening::require_history(session)?;
            dismissals::dismiss(session, request).await?;
            return status::report(session).await;
        }
        Goal::Undo(request) => {
            undo::undo(session, request).await?;
            return status::report(session).await;
        }
        Goal::Redo => {
            undo::redo(session).await?;
            return status::report(session).await;
        }
        Goal::Recover(repair) => operator::recover(session, repair).await?,
        Goal::Restore(repair) => operator::restore(session, repair).await?,
        Goal::Note(note) => operator::record_note(session, &note).await?,
    }
    Ok(status::summary(session))
}

fn is_cleared(outcome: &Outcome) -> bool {
    outcome.gates.iter().all(|gate| gate.status == Status::Approved || gate.overruled)
}

fn check_caller(session: &Session, goal: &Goal) -> Result<()> {
    match (session.call.caller, goal) {
        _ if is_glance(goal) => Ok(()),
        (Caller::HostAgent, Goal::Open | Goal::Run(_) | Goal::DryRun(_) | Goal::Dispatch(_)) => Ok(()),
        (Caller::Child, _) => {
            refuse!(CallerRefused, "an agent that a review started cannot start, resume or change a review")
        }
        (caller, _) => caller.require_person(),
    }
}

/// Returns the pipeline id that the caller is bound to, if any.
fn check_context(session: &Session, Context { argument, running_pi, pidex }: Context) -> Result<Option<String>> {
    let named =
        [argument, running_pi, pidex].into_iter().flatten().map(|id| id.trim().to_owned()).find(|id| !id.is_empty());
    match (&named, &session.history.pipeline_id) {
        (Some(named), _) if !is_pipeline_id(named) => {
            refuse!(IdentityInvalid, "`{named}` is not a pipeline id: use up to 160 letters, digits, `.`, `_` and `-`")
        }
        (Some(named), Some(recorded)) if named != recorded => {
            refuse!(ContextMismatch, "{} belongs to the pipeline `{recorded}`, not to `{named}`", session.history.id)
        }
        _ => Ok(named),
    }
}

async fn run(session: &mut Session, run: Run, pipeline_id: Option<String>) -> Flow<()> {
    let gates = begin_run(session, run, pipeline_id).await?;
    archiving::replenish_archive(session).await;
    run_gates(session, &gates).await
}

async fn dry_run(session: &mut Session, run: Run, pipeline_id: Option<String>) -> Flow<()> {
    session.history.rehearse();
    for gate in begin_run(session, run, pipeline_id).await? {
        if session.history.gate(gate).step().is_some() {
            let providers: Vec<_> = session.settings.gate(gate).everyone().cloned().collect();
            obeyed_files::require_safe(session, &providers).await?;
        }
    }
    Ok(forecast::announce(session).await?)
}

/// Opens the plan or its successor, if need be, and returns the gates to drive.
async fn begin_run(session: &mut Session, run: Run, pipeline_id: Option<String>) -> Flow<Vec<Gate>> {
    let Run {
        gates,
        correction,
        succession,
        occasion,
        task,
        words,
        last_message,
        own_commits,
        done,
        reviewer,
        corrector,
        commit_fixes,
    } = run;
    let correction = if correction == Correction::Agent && !selection::is_on_disk(session) {
        Correction::Author
    } else {
        correction
    };
    let asked = if gates.is_empty() { planned::to_run(session) } else { gates };
    let gates: Vec<_> = Gate::VARIANTS.iter().copied().filter(|gate| asked.contains(gate)).collect();
    gates.iter().try_for_each(|gate| owed::require_its_gate(session, *gate))?;
    session.call.intent = Intent {
        extent: Extent::Run(gates.clone()),
        author_corrects: correction != Correction::Agent,
        done,
        reviewer,
        corrector,
        commits_fixes: commit_fixes,
        purpose: fit_to_store(session, task, "task")?,
        words: fit_to_store(session, words, "prompt")?,
        last_message: fit_to_store(session, last_message, "last message")?,
        ..Intent::default()
    };
    (session.call.correction, session.call.occasion, session.call.own_commits) = (correction, occasion, own_commits);

    choose_providers(session)?;

    refuse_newer_history(session)?;
    require_trusted_configuration(session).await?;
    for &gate in &gates {
        if gate == Gate::Critic
            && session.history.gate(gate).ending.is_none()
            && session.settings.workspace.is_some()
            && tree::spec_path(session).is_none()
        {
            return Err(ErrorCode::ConfigurationInvalid
                .because("the critic gate reviews a plan document, and no `spec` names one")
                .into());
        }
        if !session.history.gate(gate).is_touched() && opening::present_is_worth_reviewing(session, gate).await? {
            session.settings.gate(gate).primary(Role::Reviewer)?;
        }
    }
    renew_if_due(session, succession, gates[0], pipeline_id.as_ref()).await?;
    if session.history.pipeline_id.is_none() || session.history.ended {
        tree::present(session).await?.map_or(Ok(()), |now| now.require_no_merge())?;
        opening::require_change(session, gates[0]).await?;
        opening::open(session, pipeline_id).await?;
    }
    opening::require_recorded_choices(session).await?;
    Ok(gates)
}

async fn succeed(session: &mut Session, pipeline_id: Option<String>) -> Flow<()> {
    refuse_newer_history(session)?;
    if session.history.damage.is_none() {
        opening::require_history(session)?;
    }
    require_trusted_configuration(session).await?;
    let is_successor = session.history.opening.as_ref().is_some_and(|opening| opening.predecessor.is_some());
    let is_repeat =
        is_successor && session.history.damage.is_none() && session.history.gates().all(|(_, log)| !log.is_touched());
    let (succession, gates) = (if is_repeat { Succession::Never } else { Succession::Now }, planned::to_run(session));
    renew_if_due(session, succession, gates[0], pipeline_id.as_ref()).await?;
    Ok(opening::require_recorded_choices(session).await?)
}

/// A successor is the way out of any other damage.
fn refuse_newer_history(session: &Session) -> Result<()> {
    session.history.damage.clone().filter(|damage| damage.code == ErrorCode::HistoryTooNew).map_or(Ok(()), Err)
}

async fn renew_if_due(
    session: &mut Session,
    succession: Succession,
    first_gate: Gate,
    named: Option<&String>,
) -> Flow<()> {
    succession::open_if_due(session, succession, first_gate).await?;
    if let Some(new) = session.history.pipeline_id.clone().filter(|new| named.is_some_and(|named| named != new)) {
        session.news.note(format!("The successor has a pipeline id of its own. From now on, name `{new}` or none."));
    }
    Ok(())
}

fn choose_providers(session: &mut Session) -> Result<()> {
    let Intent { reviewer, corrector, .. } = &session.call.intent;
    if reviewer.is_some() || corrector.is_some() {
        session.call.caller.require_person()?;
    }
    session.settings.choose(reviewer.as_deref(), corrector.as_deref())
}

async fn run_gates(session: &mut Session, gates: &[Gate]) -> Flow<()> {
    // A gate that is overruled keeps its steps, and is due again once another's correction is done.
    loop {
        let mut is_idle = true;
        for &gate in gates {
            while let Some(identity) = due_at(session, gate).await? {
                if session.history.gate(gate).hold().is_some() {
                    return Ok(());
                }
                gate::drive(session, &identity).await?;
                is_idle = false;
            }
        }
        if is_idle {
            return Ok(());
        }
    }
}

async fn due_at(session: &mut Session, gate: Gate) -> Result<Option<Identity>> {
    let log = session.history.gate(gate);
    log.damage.clone().map_or(Ok(()), Err)?;
    let (Some(step), under_way) = (log.step(), log.open.as_ref().map(|dispatch| dispatch.identity.clone())) else {
        return Ok(None);
    };
    if dismissals::is_overruled(session, gate).await? {
        return Ok(None);
    }
    under_way.map_or_else(|| identity(session, gate, step, None, None), Ok).map(Some)
}

fn identity(
    session: &Session,
    gate: Gate,
    step: wit::Step,
    family: Option<&str>,
    attempt_id: Option<&str>,
) -> Result<Identity> {
    // A pipeline id may be longer than a family, and may start with a dash.
    let pipeline_id = session.history.pipeline_id.as_deref().unwrap_or_default().trim_start_matches(['.', '_', '-']);
    let default_family =
        if pipeline_id.is_empty() { "run" } else { &pipeline_id[..pipeline_id.floor_char_boundary(80)] };
    Identity::new(family.unwrap_or(default_family), gate, step, attempt_id).ok_or_else(|| {
        ErrorCode::IdentityInvalid.because("a run family or attempt id starts with a letter or digit, and has up to 80 letters, digits, `.`, `_` and `-`")
    })
}

/// The identity of a dispatch that may be run, continued or repeated.
fn admit(session: &mut Session, dispatch: wit::Dispatch) -> Result<Identity> {
    let wit::Dispatch { gate, step, run_family, attempt_id, task, words, last_message, artifact, done, correction } =
        dispatch;
    let artifact = artifact.map(|path| path.trim_start_matches("./").to_owned());
    if artifact.as_deref().is_some_and(|path| !stays_inside(path) || session.settings.workspace.is_none()) {
        refuse!(ConfigurationInvalid, "the artifact must be a relative path inside the project");
    }
    owed::require_its_gate(session, gate)?;
    let author_corrects = correction != Correction::Agent;
    if step.is_review() && author_corrects {
        refuse!(DispatchDenied, "{step} is a review, and an author can only correct");
    } else if author_corrects && artifact.is_some() {
        // An artifact is left out of later reviews.
        refuse!(DispatchDenied, "an author's correction launches no agent that could write an artifact");
    } else if !step.is_review() && !author_corrects && !selection::is_on_disk(session) {
        refuse!(
            DispatchDenied,
            "{} is about other files than those on disk, so no agent can correct it",
            session.history.id
        );
    }
    session.call.correction = correction;
    session.call.intent = Intent {
        author_corrects,
        done,
        instructions: fit_to_store(session, task, "task")?,
        words: fit_to_store(session, words, "prompt")?,
        last_message: fit_to_store(session, last_message, "last message")?,
        artifact,
        ..Intent::default()
    };

    let log = session.history.gate(gate);
    log.damage.clone().map_or(Ok(()), Err)?;
    let recorded = log.dispatches().map(|dispatch| &dispatch.identity).find(|identity| identity.step == step);
    let asked = identity(session, gate, step, run_family.as_deref(), attempt_id.as_deref())?;
    let identity = match recorded {
        Some(recorded) if run_family.is_none() && attempt_id.is_none() => recorded.clone(),
        _ => asked,
    };
    let is_repeat = recorded == Some(&identity);
    match (log.admit(&identity), log.step()) {
        (Admission::Approved | Admission::Closed | Admission::Salvaged, _) => Ok(identity),
        (Admission::Held, _) if !is_repeat => Ok(session.dispatch(gate)?.identity.clone()),
        (Admission::Allowed, _) => Ok(identity),
        _ if is_repeat => Ok(identity),
        _ if recorded.is_some() => {
            refuse!(DispatchDenied, "{step} of the {gate} gate belongs to another run family or attempt id")
        }
        (_, due) => refuse!(DispatchDenied, "{step} is not due at the {gate} gate; {} is", due.unwrap_or(step)),
    }
}

async fn dispatch_once(session: &mut Session, identity: &Identity) -> Result<Outcome> {
    let result = gate::drive(session, identity).await;
    let mut outcome = status::summary_of_dispatch(session, identity);
    let may_be_stale = outcome.status == Status::Approved
        && session.settings.is_versioned()
        && !status::predates_correction(session, identity.gate);
    if may_be_stale
        && let Some(subject) = session.history.gate(identity.gate).subject.clone()
        && !approval::is_same_change(session, identity.gate, &subject).await?
    {
        outcome.status = Status::Stale;
    }
    halted(outcome, result)
}

async fn report_run(session: &mut Session, result: Flow<()>) -> Result<Outcome> {
    let outcome = match result {
        Ok(()) => status::report(session).await?,
        Err(Halt::NothingToReview) => Outcome {
            left_out: tree::left_out(session, &[]).await?.iter().map(Omitted::view).collect(),
            ..status::summary(session)
        },
        Err(_) => status::summary(session),
    };
    halted(outcome, result)
}

async fn resume(session: &mut Session, resume: Resume) -> Result<Outcome> {
    let held = session
        .history
        .gates()
        .find_map(|(gate, log)| Some((gate, log.hold().filter(|hold| *hold.id == resume.hold_id)?.clone())));
    let Some((gate, hold)) = held else {
        refuse!(ResumeInvalid, "{} has no hold with that id; each id works once", session.history.id);
    };
    opening::require_own_branch(session, ErrorCode::ResumeInvalid)?;
    resume.require_confirmation()?;
    let answer = fit_to_store(session, resume.answer, "answer")?;
    let dispatch = session.dispatch(gate)?;
    // A refusal must leave the hold standing.
    if !hold.detail.frees_route
        && let Some(route) = &dispatch.route
    {
        session.settings.providers.named(&route.provider)?;
    }
    let identity = dispatch.identity.clone();
    require_trusted_configuration(session).await?;
    session.call.intent = hold.detail.intent;
    choose_providers(session)?;

    opening::take_over(session).await?;
    session.record(&identity, DispatchEvent::ResumeAuthorized { hold_id: hold.id, answer })?;
    session.call.correction = if session.call.intent.author_corrects { Correction::Author } else { Correction::Agent };
    let Extent::Run(gates) = session.call.intent.extent.clone() else { return dispatch_once(session, &identity).await };
    let result = run_gates(session, &gates).await;
    report_run(session, result).await
}

fn fit_to_store(session: &Session, text: Option<String>, name: &str) -> Result<Option<String>> {
    if text.as_ref().is_some_and(|text| text.len() > TEXT_BYTES_MAX) {
        refuse!(TooLarge, "the {name} is longer than 1 MiB");
    }
    Ok(text.map(|text| session.secrets.mask(&printable(text.trim()))).filter(|text| !text.is_empty()))
}
