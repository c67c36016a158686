//! Live progress on standard error: spinners at a terminal, and plain lines elsewhere.

use std::time::Duration;

use console::{Style, Term};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use review_budget::wit::{Event, EventKind, Gate, Job, Role, Step};
use review_budget::{Progress, Word};

use crate::terminal::{self, escape};
use crate::{forecast, wording};

pub struct Display {
    /// `None` without a terminal.
    live: Option<MultiProgress>,
    spinners: Vec<(String, ProgressBar)>,
}

fn styled() -> Style {
    Style::new().for_stderr()
}

/// `None` without a terminal.
pub fn live() -> Option<MultiProgress> {
    (Term::stderr().is_term() && std::env::var_os("TERM").is_some_and(|term| term != "dumb")).then(MultiProgress::new)
}

pub fn spinner(template: &str) -> ProgressBar {
    ProgressBar::new_spinner()
        .with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner()))
}

impl Display {
    pub fn new() -> Self {
        Self { live: live(), spinners: Vec::new() }
    }

    pub fn show(&mut self, progress: Progress) {
        match (&progress, &self.live) {
            (Progress::Started(job), Some(live)) => self.spinners.push((job.token.clone(), start_spinner(live, job))),
            (Progress::Activity { token, text }, _) => {
                let own = self.spinners.iter().filter(|(running, _)| running == token);
                own.for_each(|(_, spinner)| spinner.set_message(escape(text)));
            }
            (Progress::Ended { token }, _) => {
                let own = self.spinners.extract_if(.., |(running, _)| running == token);
                own.for_each(|(_, spinner)| spinner.finish_and_clear());
            }
            (_, Some(live)) => line(&progress).into_iter().for_each(|line| live.suspend(|| terminal::err(line))),
            (_, None) => line(&progress).into_iter().for_each(terminal::err),
        }
    }
}

/// `None` for what is not worth one.
pub fn line(progress: &Progress) -> Option<String> {
    Some(match progress {
        Progress::Forecast(forecast) => forecast::describe(forecast, &styled()) + "\n",
        Progress::SettingUp(command) => format!("· setting up: {}", escape(command)),
        Progress::Event(event) => return event_line(event),
        Progress::Started(job) => format!("· {} started as {}", label(job), job.role.word()),
        Progress::Activity { .. } | Progress::Ended { .. } => return None,
        Progress::Sleeping { until_unix_ms } => {
            format!("… waiting until {} for the provider's limit to lift", terminal::local_time(*until_unix_ms))
        }
        Progress::Queued => "… waiting for another plan's dispatch in this worktree".to_owned(),
        Progress::Warning(text) => warning(text),
    })
}

pub fn warning(text: &str) -> String {
    format!("{} {}", styled().yellow().apply_to("warning:"), escape(text))
}

fn label(job: &Job) -> String {
    let who = if job.role == Role::Verifier {
        escape(job.command.last().map_or("", String::as_str))
    } else if let Some(part) = job.part {
        format!("{}, on part {} of {},", job.provider, part.number, part.count)
    } else {
        job.provider.clone()
    };
    format!("{}{who}", place(job.gate, job.step))
}

fn start_spinner(live: &MultiProgress, job: &Job) -> ProgressBar {
    // What is saved in the tree meanwhile would count as the corrector's work.
    let caution = if job.role == Role::Corrector && job.sandbox.is_none() { " (do not edit meanwhile)" } else { "" };
    let prefix = format!("{}{caution}", label(job).trim_end_matches(','));
    let spinner = live.add(spinner("{spinner:.cyan} {prefix} {elapsed:.dim} {wide_msg:.dim}").with_prefix(prefix));
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

fn event_line(event: &Event) -> Option<String> {
    use EventKind::*;
    let mark = match (event.kind, event.code.as_deref()) {
        // The spinner or the closing summary says these.
        (PlanOpened | AttemptStarted | LaneStarted | GateEnded | Hold | Deferred, _) => return None,
        (ReviewResult, Some("APPROVED")) | (CorrectionResult | VerifyPassed | LaneResult, _) => {
            styled().green().apply_to("✓")
        }
        (ReviewResult | ReviewVerifyFailed, _) => styled().red().apply_to("✗"),
        (AttemptFailed | LaneFailed | ReviewTimeoutSalvageFailed, _) => styled().yellow().apply_to("!"),
        _ => styled().dim().apply_to("·"),
    };
    let dollars = event.usage.and_then(|usage| terminal::dollars(usage.cost_usd));
    let cost: Vec<_> = event.elapsed_ms.map(terminal::duration).into_iter().chain(dollars).collect();
    let cost = if cost.is_empty() { String::new() } else { format!(" ({})", cost.join(", ")) };
    Some(format!("{mark} {}{}{}", place(event.gate, event.step), escape(&event.summary), styled().dim().apply_to(cost)))
}

impl Drop for Display {
    fn drop(&mut self) {
        self.spinners.iter().for_each(|(_, spinner)| spinner.finish_and_clear());
    }
}

fn place(gate: Option<Gate>, step: Option<Step>) -> String {
    gate.map_or_else(String::new, |gate| format!("{:<11} {:<17} ", gate.word(), step.map_or("", wording::step)))
}
