//! A queue's progress on standard error: at a terminal a line for each branch, and elsewhere each step as it comes.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use console::{measure_text_width, pad_str};
use indicatif::{MultiProgress, ProgressBar};
use review_budget::{Progress, QueueProgress, Worked};

use crate::terminal::{self, escape};
use crate::{progress, wording};

pub struct Board {
    names: Vec<String>,
    /// `None` without a terminal.
    live: Option<(MultiProgress, Vec<ProgressBar>)>,
    warned: Mutex<HashSet<String>>,
}

impl Board {
    pub fn new(branches: &[String]) -> Self {
        let names: Vec<_> = branches.iter().map(escape).collect();
        let width = names.iter().map(|name| measure_text_width(name)).max().unwrap_or(0);
        let names: Vec<_> =
            names.iter().map(|name| pad_str(name, width, console::Alignment::Left, None).into_owned()).collect();
        let live = progress::live().map(|live| {
            let waiting = |name: &String| {
                live.add(
                    progress::spinner("{prefix:.bold}  {wide_msg}").with_prefix(name.clone()).with_message("waiting"),
                )
            };
            let lines: Vec<_> = names.iter().map(waiting).collect();
            lines.iter().for_each(ProgressBar::tick);
            (live, lines)
        });
        Self { names, live, warned: Mutex::default() }
    }

    pub fn show(&self, index: usize, progress: QueueProgress) {
        let line = match progress {
            QueueProgress::Session(Progress::Forecast(forecast)) => {
                return self.warn(wording::unmetered(&forecast.unmetered));
            }
            QueueProgress::Session(Progress::Warning(warning)) => return self.warn(Some(warning.to_owned())),
            QueueProgress::Session(progress) => progress::line(&progress),
            QueueProgress::Finished(Worked { skipped: Some(reason), .. }) => {
                Some(format!("skipped: {}", escape(reason)))
            }
            QueueProgress::Finished(worked) => Some(
                worked
                    .listed
                    .outcome
                    .as_ref()
                    .map_or_else(escape, |it| terminal::status(it.status).for_stderr().to_string()),
            ),
        };
        match (line, &self.live) {
            (Some(line), Some((_, lines))) => lines[index].set_message(line),
            (Some(line), None) => terminal::err(format!("{}  {line}", self.names[index])),
            (None, _) => {}
        }
    }

    /// Each branch would say the same.
    fn warn(&self, warning: Option<String>) {
        let is_new =
            |warning: &String| self.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone());
        let Some(warning) = warning.filter(is_new) else { return };
        let print = || terminal::err(progress::warning(&warning));
        match &self.live {
            Some((live, _)) => live.suspend(print),
            None => print(),
        }
    }
}

impl Drop for Board {
    /// The table takes its place.
    fn drop(&mut self) {
        self.live.iter().flat_map(|(_, lines)| lines).for_each(ProgressBar::finish_and_clear);
    }
}
