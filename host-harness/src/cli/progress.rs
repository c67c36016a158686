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
    write: Box<dyn Fn(&str)>,
}

fn styled() -> Style {
    Style::new().for_stderr()
}

impl Display {
    pub fn new() -> Self {
        let is_live = Term::stderr().is_term() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        Self {
            live: is_live.then(MultiProgress::new),
            spinners: Vec::new(),
            write: Box::new(|line| terminal::err(line)),
        }
    }

    /// With plain lines, which go elsewhere than to standard error.
    pub fn sent_to(write: impl Fn(&str) + 'static) -> Self {
        Self { live: None, spinners: Vec::new(), write: Box::new(write) }
    }

    pub fn show(&mut self, progress: Progress) {
        match progress {
            Progress::Forecast(forecast) => self.line(&(forecast::describe(forecast, &styled()) + "\n")),
            Progress::Event(event) => self.event(event),
            Progress::Started(job) => self.start(job),
            Progress::Activity { token, text } => {
                self.spinners
                    .iter()
                    .filter(|(running, _)| running == token)
                    .for_each(|(_, spinner)| spinner.set_message(escape(text)));
            }
            Progress::Ended { token } => self
                .spinners
                .extract_if(.., |(running, _)| running == token)
                .for_each(|(_, spinner)| spinner.finish_and_clear()),
            Progress::Sleeping { until_unix_ms } => self.line(&format!(
                "… waiting until {} for the provider's limit to lift",
                terminal::local_time(until_unix_ms)
            )),
            Progress::Queued => self.line("… waiting for another plan's dispatch in this worktree"),
            Progress::Warning(warning) => {
                self.line(&format!("{} {}", styled().yellow().apply_to("warning:"), escape(warning)))
            }
        }
    }

    fn line(&self, line: &str) {
        match &self.live {
            Some(live) => live.suspend(|| (self.write)(line)),
            None => (self.write)(line),
        }
    }

    fn start(&mut self, job: &Job) {
        let who = if job.role == Role::Verifier {
            escape(job.command.last().map_or("", String::as_str))
        } else if let Some(part) = job.part {
            format!("{}, on part {} of {},", job.provider, part.number, part.count)
        } else {
            job.provider.clone()
        };
        let label = format!("{}{who}", place(job.gate, job.step));
        let Some(live) = &self.live else { return self.line(&format!("· {label} started as {}", job.role.word())) };
        // What is saved in the tree meanwhile would count as the corrector's work.
        let caution =
            if job.role == Role::Corrector && job.sandbox.is_none() { " (do not edit meanwhile)" } else { "" };
        let prefix = format!("{}{caution}", label.trim_end_matches(','));
        let style = ProgressStyle::with_template("{spinner:.cyan} {prefix} {elapsed:.dim} {wide_msg:.dim}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let spinner = live.add(ProgressBar::new_spinner().with_style(style).with_prefix(prefix));
        spinner.enable_steady_tick(Duration::from_millis(100));
        self.spinners.push((job.token.clone(), spinner));
    }

    fn event(&self, event: &Event) {
        use EventKind::*;
        let mark = match (event.kind, event.code.as_deref()) {
            // The spinner or the closing summary says these.
            (PlanOpened | AttemptStarted | LaneStarted | GateEnded | Hold | Deferred, _) => return,
            (ReviewResult, Some("APPROVED")) | (CorrectionResult | VerifyPassed | LaneResult, _) => {
                styled().green().apply_to("✓")
            }
            (ReviewResult | ReviewVerifyFailed, _) => styled().red().apply_to("✗"),
            (AttemptFailed | LaneFailed | ReviewTimeoutSalvageFailed, _) => styled().yellow().apply_to("!"),
            _ => styled().dim().apply_to("·"),
        };
        let cost: Vec<_> =
            event.elapsed_ms.map(terminal::duration).into_iter().chain(event.usage.and_then(terminal::cost)).collect();
        let cost = if cost.is_empty() { String::new() } else { format!(" ({})", cost.join(", ")) };
        let place = place(event.gate, event.step);
        self.line(&format!("{mark} {place}{}{}", escape(&event.summary), styled().dim().apply_to(cost)));
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.spinners.iter().for_each(|(_, spinner)| spinner.finish_and_clear());
    }
}

fn place(gate: Option<Gate>, step: Option<Step>) -> String {
    gate.map_or_else(String::new, |gate| format!("{:<11} {:<17} ", gate.word(), step.map_or("", wording::step)))
}
