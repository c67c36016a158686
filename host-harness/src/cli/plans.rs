//! The commands that drive a plan or run a provider.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::Ordering;

use review_budget::wit::{
    self, Caller, Channel, Correction, ErrorCode, Exit, Goal, HoldKind, Limits, Moment, Outcome, Status, Succession,
};
use review_budget::{Error, Harness, OWN_COMMIT_VARIABLE, Options, Period, Policy, Progress, Selected, Work, view};
use serde::Deserialize;

use crate::args::{Agents, Classify, ContextArg, Dispatch, Exec, Open, Opening, Providers, Resume, Run, Target};
use crate::global::Global;
use crate::problem::{MERGE_UNFINISHED, Problem};
use crate::progress::Display;
use crate::summary::{self, Summary};
use crate::{Done, forecast, interruptible, terminal};

const TASK_BYTES_MAX: u64 = 16 << 20;

pub fn pursue(harness: &Harness, plan: Option<&str>, goal: Goal) -> Result<Outcome, Problem> {
    watch(harness, |observe| harness.pursue(plan, goal.clone(), observe))
}

/// Shows a session's progress. If the branch brings its own configuration, a person is asked first.
fn watch(
    harness: &Harness,
    session: impl Fn(&mut dyn FnMut(Progress)) -> review_budget::Result<Outcome>,
) -> Result<Outcome, Problem> {
    let watched = || {
        let mut display = Display::new();
        session(&mut |progress| display.show(progress))
    };
    match watched() {
        Err(Error::Refused(refusal)) if refusal.code == ErrorCode::ConfigurationUntrusted && may_ask(harness) => {
            let text = harness.config_text().unwrap_or_else(|| "(It is deleted, so the defaults apply.)".to_owned());
            terminal::err(format!(
                "Careful: {}.\n\n{}\n",
                terminal::escape(&refusal.message),
                terminal::escape_lines(&text, "    ")
            ));
            if !confirm(harness, "Use this configuration? You will not be asked again for the same text.") {
                return Err(Error::Refused(refusal).into());
            }
            harness.agree_to_config()?;
            Ok(watched()?)
        }
        result => Ok(result?),
    }
}

pub fn may_ask(harness: &Harness) -> bool {
    harness.caller() == Caller::Person && terminal::can_ask()
}

pub fn confirm(harness: &Harness, question: &str) -> bool {
    // With the flag set, Ctrl-C at the question ends the program at once.
    harness.interrupt().store(true, Ordering::Relaxed);
    let is_wanted = terminal::confirm(question);
    harness.interrupt().store(false, Ordering::Relaxed);
    is_wanted
}

fn with_opening(mut options: Options, context: Option<ContextArg>, opening: Option<Opening>) -> Options {
    options.context.argument = context.and_then(|context| context.pipeline_id);
    (options.base, options.spec) = opening.map_or((None, None), |opening| (opening.base, opening.spec));
    options
}

/// What an agent's host knows of why the change was made.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Conversation {
    words: Option<String>,
    last_message: Option<String>,
    /// What the author says to the findings. It counts as the correction, even with no edit.
    answer: Option<String>,
}

fn read_conversation(global: &Global, path: &Path) -> Result<Conversation, Problem> {
    serde_json::from_str(&read_task(global, path)?).map_err(|error| {
        Problem::usage(
            format!("cannot read the conversation: {error}"),
            r#"write it as {"words": "…", "last_message": "…"}"#,
        )
    })
}

pub fn request_for(Agents { providers: Providers { reviewer, corrector }, commit_fixes }: Agents) -> wit::Run {
    wit::Run { reviewer, corrector, commit_fixes, ..wit::Run::default() }
}

fn correction(is_authors: bool, answer: Option<String>) -> Correction {
    match answer {
        Some(answer) => Correction::Answered(answer),
        None if is_authors => Correction::Author,
        None => Correction::Agent,
    }
}

pub fn run(global: &Global, run: Run) -> Done {
    let options = with_opening(global.options_for(&run.target)?, None, run.opening);
    let is_staged = matches!(options.selected, Some(Selected { work: Work::Staged, .. }));
    // Git names its index to a hook, and to nothing else.
    let is_commit_hook = is_staged && options.index.is_some();
    if is_commit_hook && std::env::var_os(OWN_COMMIT_VARIABLE).is_some() {
        terminal::err("review-budget makes this commit itself, under another plan, so it is not reviewed here.");
        return Ok(0);
    }
    let conversation = run.conversation.map(|path| read_conversation(global, &path)).transpose()?.unwrap_or_default();
    if conversation.answer.is_some() && !run.review_only {
        return Err(Problem::usage("an `answer` takes the place of the corrector", "add --review-only"));
    }
    let request = wit::Run {
        gates: run.gates,
        correction: correction(run.review_only, conversation.answer),
        succession: if run.new_plan { Succession::Now } else { Succession::Never },
        task: run.task,
        words: conversation.words,
        last_message: conversation.last_message,
        done: run.done,
        ..request_for(run.agents)
    };
    let summary = Summary { global, harness: &interruptible(options)?, plan: run.target.plan() };
    if run.dry_run {
        return forecast::dry_run(&summary, request);
    }
    let outcome = match run_or_renew(&summary, request) {
        Err(problem) if is_commit_hook && problem.code == MERGE_UNFINISHED => {
            terminal::err("A merge is not reviewed as staged work. `review-budget run` reviews the branch after it.");
            return Ok(0);
        }
        outcome => outcome?,
    };
    let exit = summary.print(&outcome);
    // Such as a commit that only rewords the last one.
    Ok(if is_commit_hook && outcome.status == Status::NothingToReview { 0 } else { exit })
}

/// If the plan turns out to be stale, a person at a terminal is offered the next one.
pub fn run_or_renew(&Summary { global, harness, plan }: &Summary, request: wit::Run) -> Result<Outcome, Problem> {
    let outcome = pursue(harness, plan, Goal::Run(request.clone()))?;
    let may_offer = outcome.status == Status::Stale && outcome.launched == 0 && !global.json && may_ask(harness);
    let title = terminal::escape(&outcome.title);
    if may_offer
        && confirm(harness, &format!("{title} has changed since its review ended. Review it under a new plan?"))
    {
        return pursue(harness, plan, Goal::Run(wit::Run { succession: Succession::Now, ..request }));
    }
    Ok(outcome)
}

pub fn status(global: &Global, target: &Target, check: bool) -> Done {
    let (harness, plan) = (Harness::new(global.options_for(target)?)?, target.plan());
    let outcome = if check { pursue(&harness, plan, Goal::Check)? } else { harness.status(plan)? };
    let exit = Summary { global, harness: &harness, plan }.print(&outcome);
    Ok(match outcome.status {
        _ if !check => 0,
        Status::Open => summary::UNFINISHED,
        _ => exit,
    })
}

pub fn resume(global: &Global, Resume { hold: hold_id, confirm, answer, plan }: Resume) -> Done {
    let mut resume = wit::Resume { hold_id, confirmed: confirm, answer };
    if !resume.confirmed && global.options().caller == Caller::Person && terminal::can_ask() {
        ask_to_resume(&global.harness()?, plan.as_deref(), &mut resume)?;
        if !resume.confirmed {
            terminal::out("The hold stands.");
            return Ok(summary::exit_code(Status::Held));
        }
    }
    // Only now, so that Ctrl-C at the question simply ends the program.
    let harness = interruptible(global.options())?;
    let outcome = watch(&harness, |observe| harness.resume(plan.as_deref(), resume.clone(), observe))?;
    let is_default = outcome.about.kind == wit::PlanKind::Branch && outcome.about.branch.as_deref() == harness.branch();
    let named = Some(outcome.plan.as_str()).filter(|_| !is_default);
    Ok(finish(&Summary { global, harness: &harness, plan: named }, &outcome))
}

fn ask_to_resume(harness: &Harness, plan: Option<&str>, resume: &mut wit::Resume) -> Result<(), Problem> {
    // Nobody is asked about a hold that is not there.
    if let Err(Error::Refused(refusal)) = harness.resume(plan, resume.clone(), &mut |_| {})
        && refusal.code == ErrorCode::ResumeInvalid
    {
        return Err(Error::Refused(refusal).into());
    }
    let held = harness.plan_with_hold(&resume.hold_id).and_then(|plan| harness.status(Some(&plan)));
    if let Some(hold) = held.ok().and_then(|it| it.hold).filter(|hold| hold.id.as_ref() == Some(&resume.hold_id)) {
        terminal::err(summary::describe_hold(&hold));
        if hold.kind == HoldKind::UserDecisionRequired && resume.answer.is_none() {
            resume.answer = Some(terminal::ask("Your answer:"));
        }
    }
    resume.confirmed = terminal::confirm("Resume? That allows up to two more attempts at this step, and then goes on.");
    Ok(())
}

pub fn open(global: &Global, Open { plan, context, opening, new_plan, after }: Open) -> Done {
    let mut options = with_opening(global.options(), Some(context), Some(opening));
    if let Some(earlier) = after {
        // The caller's pipeline id is the new plan's.
        let context = wit::Context { argument: None, running_pi: None, pidex: None };
        let Outcome { plan, passes, about, .. } =
            pursue(&Harness::new(Options { context, ..global.options() })?, Some(&earlier), Goal::Deliver)?;
        (options.base, options.follows) = (about.delivered, Some(wit::Followed { plan, passes }));
    }
    let harness = interruptible(options)?;
    let outcome = pursue(&harness, Some(&plan), if new_plan { Goal::Succeed } else { Goal::Open })?;
    let exit = Summary { global, harness: &harness, plan: Some(&plan) }.print(&outcome);
    Ok(if outcome.status == Status::NothingToReview { exit } else { 0 })
}

pub fn dispatch(global: &Global, dispatch: Dispatch) -> Done {
    let Dispatch {
        plan,
        gate,
        step,
        run_family,
        attempt_id,
        context,
        task,
        task_file,
        artifact,
        done,
        corrected,
        answer,
    } = dispatch;
    let task = task_file.map(|path| read_task(global, &path)).transpose()?.or(task);
    let harness = interruptible(with_opening(global.options(), Some(context), None))?;
    let outcome = pursue(
        &harness,
        Some(&plan),
        Goal::Dispatch(wit::Dispatch {
            run_family,
            attempt_id,
            task,
            artifact,
            done,
            correction: correction(corrected, answer),
            ..wit::Dispatch::new(gate, step)
        }),
    )?;
    Ok(Summary { global, harness: &harness, plan: Some(&plan) }.print(&outcome))
}

pub fn exec(global: &Global, exec: Exec) -> Done {
    let task = read_task(global, Path::new("-"))?;
    let limits = Limits {
        timeout_ms: exec.timeout.map(Period::millis),
        stall_ms: exec.stall.map(Period::millis),
        turns: exec.max_turns,
        tokens: exec.max_tokens,
        cost_usd: exec.max_cost,
    };
    let order = wit::ExecOrder { task, provider: exec.provider, fallback: exec.fallback, limits, resume: None };
    let harness = interruptible(global.options())?;
    let outcome = watch(&harness, |observe| harness.exec(order.clone(), observe))?;
    Ok(finish(&Summary { global, harness: &harness, plan: None }, &outcome))
}

/// A finished task's output is its reply.
fn finish(summary: &Summary, outcome: &Outcome) -> u8 {
    let Some(reply) = &outcome.reply else { return summary.print(outcome) };
    if summary.global.json {
        let mut json = summary::json(outcome);
        json["status"] = "COMPLETED".into();
        terminal::json(&json);
    } else {
        outcome.notes.iter().for_each(|note| terminal::err(terminal::escape(note)));
        terminal::out(terminal::escape_lines(reply, ""));
    }
    0
}

fn read_task(global: &Global, path: &Path) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    let from: io::Result<Box<dyn Read>> = if path == "-" {
        Ok(Box::new(io::stdin()))
    } else {
        File::open(global.path(path)).map(|file| Box::new(file) as _)
    };
    from.and_then(|from| from.take(TASK_BYTES_MAX + 1).read_to_end(&mut bytes))
        .map_err(|error| Problem::io("read", path, error))?;
    let task = String::from_utf8(bytes).ok().filter(|task| task.len() as u64 <= TASK_BYTES_MAX);
    let task = task.ok_or_else(|| {
        Problem::usage(
            "the task is not UTF-8 text of at most 16 MiB",
            "save it as UTF-8, and name large files in it by their paths",
        )
    })?;
    Ok(task.trim_start_matches('\u{feff}').to_owned())
}

pub fn classify(global: &Global, classify: &Classify) -> Done {
    let policy = Policy::new()?;
    let (format, formats) = (&classify.format, policy.formats()?);
    if !formats.iter().any(|known| known.eq_ignore_ascii_case(format)) {
        return Err(Problem::usage(
            format!("there is no format `{format}`"),
            "name an agent CLI, or `text`, `sarif` or `exit-code`",
        ));
    }
    let transcript = policy.transcript(format, Limits::default(), false)?;
    transcript.feed_all(Channel::Stdout, io::stdin().lock())?;
    if let Some(path) = &classify.stderr {
        transcript.feed_all(
            Channel::Stderr,
            File::open(global.path(path)).map_err(|error| Problem::io("read", path, error))?,
        )?;
    }
    // Some languages report a signal as a negative exit code.
    let signal = classify.signal.or(classify.exit_code.filter(|code| *code < 0).map(i32::saturating_neg));
    let exit =
        Exit { code: if signal.is_none() { classify.exit_code } else { None }, signal, stop: None, elapsed_ms: 0 };
    terminal::json(&view::ending(&transcript.finish(exit, Moment::now())?));
    Ok(0)
}
