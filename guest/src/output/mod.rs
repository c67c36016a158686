//! Reads a provider's output and says how its run ended.
//!
//! Structure comes first and wording last. Only error fields and the error channel are ever
//! matched against wording: an answer or a tool's output can quote any error.

mod reset;

use crate::agents::Format;
use crate::clock::duration;
use crate::failure::{Failure, WAIT_MS_DEFAULT};
use crate::reply::routing;
use crate::stream::{BLOCK_MARK, Problem, Reading, Stream, Tail};
use crate::text::secrets::Secrets;
use crate::text::{Lines, one_line, printable};
use crate::wit::{Channel, Ending, EndingClass, Exit, Limits, Moment, Progress, Stop, Unmasked};

/// Longer lines are tool results. A model's whole answer is far shorter.
const LINE_BYTES_MAX: usize = 4 << 20;
const REPLY_BYTES_MAX: usize = 2 << 20;
const SARIF_BYTES_MAX: usize = 24 << 20;
const DIAGNOSTICS_BYTES_MAX: usize = 16 << 10;
const REASON_CHARS_MAX: usize = 300;
const ACTIVITY_CHARS_MAX: usize = 100;

/// How long a CLI may take to exit after its final event.
const LINGER_MS: u64 = 3000;
/// How long a CLI may stay silent after it reported a spent quota.
const FATAL_SILENCE_MS: u64 = 5000;

pub struct Transcript {
    format: Format,
    /// Why the format that was asked for is none.
    unknown_format: Option<String>,
    limits: Limits,
    fixed_model: bool,
    secrets: Secrets,
    lines: Lines,
    reading: Reading,
    stderr: Tail,
    /// The channel that spoke since the last `watch`.
    spoke: Option<Channel>,
    last_speaker: Channel,
    last_heard_ms: u64,
    /// The last line of standard error when a stop first fell due. Being stopped may add another.
    said_before_stop: Option<String>,
    ended_ms: Option<u64>,
}

impl Transcript {
    pub fn new(format: &str, limits: Limits, fixed_model: bool, environment: Vec<(String, String)>) -> Self {
        let (format, unknown_format) =
            Format::named(format).map_or_else(|why| (Format::Text, Some(why)), |it| (it, None));
        Self {
            format,
            unknown_format,
            limits,
            fixed_model,
            secrets: Secrets::of(environment),
            lines: Lines::new(LINE_BYTES_MAX),
            reading: Reading::new(if matches!(format, Format::Sarif) { SARIF_BYTES_MAX } else { REPLY_BYTES_MAX }),
            stderr: Tail::new(DIAGNOSTICS_BYTES_MAX),
            spoke: None,
            last_speaker: Channel::Stdout,
            last_heard_ms: 0,
            said_before_stop: None,
            ended_ms: None,
        }
    }

    pub fn feed(&mut self, channel: Channel, bytes: &[u8]) {
        self.spoke = Some(channel);
        match (channel, self.format.stream()) {
            (Channel::Stderr, _) => self.stderr.push(bytes),
            (Channel::Stdout, None) => self.reading.reply.push(bytes),
            (Channel::Stdout, Some(stream)) => self.lines.push(bytes, |line| self.reading.line(line, stream.read)),
        }
    }

    pub fn watch(&mut self, elapsed_ms: u64) -> Progress {
        if let Some(channel) = self.spoke.take() {
            (self.last_speaker, self.last_heard_ms) = (channel, elapsed_ms);
        }
        self.ended_ms = self.reading.ended.then(|| self.ended_ms.unwrap_or(elapsed_ms));
        let activity = match self.format {
            Format::Text | Format::ExitCode => self.reading.reply.last_line(),
            _ => self.reading.activity.clone(),
        };
        let stop = self.due_stop(elapsed_ms);
        if stop.is_some() {
            self.said_before_stop.get_or_insert_with(|| self.stderr.last_line());
        }
        Progress { activity: one_line(&self.secrets.mask(&activity), ACTIVITY_CHARS_MAX), stop }
    }

    fn due_stop(&self, elapsed_ms: u64) -> Option<Stop> {
        let Limits { timeout_ms, stall_ms, turns, tokens, cost_usd } = self.limits;
        let used = self.reading.usage;
        let silent_ms = elapsed_ms.saturating_sub(self.last_heard_ms);
        let is_out_of_quota = || {
            let notice = Problem::from_notice(&self.stderr.last_line());
            self.has_stderr_last_word() && notice.is_some_and(|notice| notice.class == EndingClass::Quota)
        };
        if self.fixed_model && self.reading.model_switch.is_some() {
            Some(Stop::Fault)
        } else if timeout_ms.is_some_and(|limit| elapsed_ms >= limit) {
            Some(Stop::Timeout)
        } else if let Some(ended_ms) = self.ended_ms {
            (elapsed_ms.saturating_sub(ended_ms) >= LINGER_MS).then_some(Stop::Lingered)
        } else if turns.is_some_and(|limit| used.turns > limit) {
            Some(Stop::TurnLimit)
        } else if tokens.is_some_and(|limit| used.input_tokens.saturating_add(used.output_tokens) > limit)
            || cost_usd.is_some_and(|limit| used.cost_usd > limit)
        {
            Some(Stop::OverBudget)
        } else if self.format.is_agent() && silent_ms >= FATAL_SILENCE_MS && is_out_of_quota() {
            Some(Stop::Fault)
        } else {
            stall_ms.is_some_and(|limit| silent_ms >= limit).then_some(Stop::Stall)
        }
    }

    /// A retry is announced on both channels at once, so either may be read last.
    fn has_stderr_last_word(&self) -> bool {
        self.last_speaker == Channel::Stderr || self.reading.is_retrying
    }

    pub fn finish(&mut self, exit: Exit, now: Moment) -> Ending {
        if let Some(stream) = self.format.stream() {
            self.lines.flush(|line| self.reading.line(line, stream.read));
        }
        let reply = self.reading.reply.text();
        let problem = match self.format {
            _ if let Some(why) = &self.unknown_format => Some(Problem::new(EndingClass::Configuration, why)),
            Format::Text => self.text_problem(exit, &reply),
            Format::Sarif | Format::ExitCode => self.tool_problem(exit),
            Format::Stream(agent) => self.stream_problem(&agent.stream, exit, &reply),
        };
        let has_lost_findings =
            self.format.is_agent() && self.reading.reply.has_lost_block() && !reply.contains(BLOCK_MARK);
        let problem = problem.or_else(|| {
            has_lost_findings
                .then(|| Problem::new(EndingClass::IncompleteStream, "more than 2 MiB of text followed its findings"))
        });
        let is_limit = |problem: &&Problem| matches!(problem.class, EndingClass::RateLimit | EndingClass::Quota);
        let masked = self.secrets.mask(&reply);
        let mut ending = Ending {
            class: problem.as_ref().map_or(EndingClass::Completed, |problem| problem.class),
            reason: problem
                .as_ref()
                .map(|p| one_line(&self.secrets.mask(&p.message), REASON_CHARS_MAX))
                .unwrap_or_default(),
            retry: false,
            reset_at: problem.as_ref().filter(is_limit).and_then(|problem| self.reset_at(problem, now)),
            unmasked: (masked != reply).then(|| Unmasked { secrets: self.secrets.values_in(&reply), reply }),
            reply: masked,
            diagnostics: self.secrets.mask(&printable(&self.stderr.text())),
            exit_code: exit.code,
            stop: exit.stop.or(self.reading.over_budget.then_some(Stop::OverBudget)),
            usage: self.reading.usage,
            elapsed_ms: exit.elapsed_ms,
            skipped_lines: self.reading.skipped_lines,
        };
        ending.retry = exit.stop != Some(Stop::Aborted)
            && Failure::of(&ending, now).is_some_and(|failure| failure.retry_at(now, WAIT_MS_DEFAULT).is_some());
        ending
    }

    fn reset_at(&self, problem: &Problem, now: Moment) -> Option<u64> {
        let after_wait = problem.wait_ms.map(|wait_ms| now.unix_ms.saturating_add(wait_ms));
        let slack_ms = self.format.stream().map_or(0, |stream| stream.clock_slack_ms);
        self.reading.reset_at.or(after_wait).or_else(|| reset::stated_in(&problem.message, now, slack_ms))
    }

    fn stream_problem(&self, stream: &Stream, exit: Exit, reply: &str) -> Option<Problem> {
        let reading = &self.reading;
        let reported = match (exit.stop, &reading.model_switch) {
            (Some(Stop::Fault), Some(switch)) => Some(switch.clone()),
            _ => reading.problem.clone(),
        };
        if let Some(problem) = reported {
            let is_ours = problem.class == EndingClass::Killed;
            let problem = (stream.refine)(problem, exit.code);
            return Some(if is_ours { self.interruption(exit).unwrap_or(problem) } else { problem });
        }
        if reading.ended {
            return match exit.code {
                Some(1..) if exit.stop.is_none() => Some(self.bad_exit(exit)),
                _ => reply.trim().is_empty().then(Problem::no_final_text),
            };
        }
        let notice = Problem::from_notice(&reading.stray.last_line());
        notice.or_else(|| self.cause_of_silence(exit)).or_else(|| self.interruption(exit)).or_else(|| {
            Some(if exit.code == Some(0) {
                Problem::new(EndingClass::IncompleteStream, "its output ended before the final event")
            } else if reading.started {
                Problem { class: EndingClass::IncompleteStream, ..self.bad_exit(exit) }
            } else {
                let by_code = (stream.startup_class)(exit.code);
                Problem::at_startup(&self.stderr.text(), by_code).unwrap_or_else(|| self.bad_exit(exit))
            })
        })
    }

    fn text_problem(&self, exit: Exit, reply: &str) -> Option<Problem> {
        // Plain text has no error field, so a CLI's last words count, unless it gave a verdict.
        let last_words =
            if routing::has_verdict(reply) { None } else { Problem::from_notice(&self.reading.reply.last_line()) };
        let cause = last_words.or_else(|| self.cause_of_silence(exit)).or_else(|| self.interruption(exit));
        cause.or_else(|| match exit.code {
            Some(0) if reply.trim().is_empty() => {
                Problem::from_notice(&self.stderr.last_line()).or(Some(Problem::no_final_text()))
            }
            Some(0) => None,
            _ => Problem::recognised(&self.stderr.last_line(), None).or(Some(self.bad_exit(exit))),
        })
    }

    fn tool_problem(&self, exit: Exit) -> Option<Problem> {
        self.interruption(exit).or_else(|| match exit.code {
            Some(126 | 127) => Some(self.bad_exit(exit)),
            _ if matches!(self.format, Format::Sarif) && self.reading.reply.is_cut() => {
                Some(Problem::new(EndingClass::InputTooLarge, "its SARIF report is larger than 24 MiB"))
            }
            _ => None,
        })
    }

    /// An error that the provider printed last, before it failed or had to be stopped.
    fn cause_of_silence(&self, exit: Exit) -> Option<Problem> {
        let is_last = if exit.stop.is_some() { self.has_stderr_last_word() } else { exit.code != Some(0) };
        if !is_last {
            return None;
        }
        Problem::from_notice(&self.stderr.last_line()).or_else(|| Problem::from_notice(self.said_before_stop.as_ref()?))
    }

    fn interruption(&self, exit: Exit) -> Option<Problem> {
        let limit = |ms: Option<u64>| duration(ms.unwrap_or(exit.elapsed_ms));
        let message = match (exit.stop, exit.code) {
            (Some(Stop::TurnLimit), _) => {
                return Some(Problem::new(EndingClass::TurnLimit, "it reached its turn limit"));
            }
            (Some(Stop::Timeout), _) => format!("it timed out after {}", limit(self.limits.timeout_ms)),
            (Some(Stop::Stall), _) => format!("it was silent for {}", limit(self.limits.stall_ms)),
            (Some(Stop::OverBudget), _) => "it went over its token or cost limit".to_owned(),
            (Some(Stop::Aborted), _) => "it was stopped by the user".to_owned(),
            (Some(Stop::Abandoned), _) => "it was stopped because the harness died".to_owned(),
            (Some(Stop::Fault | Stop::Lingered), _) => "it was stopped".to_owned(),
            (None, _) if let Some(signal) = exit.signal => format!("it was ended by signal {signal}"),
            // What `timeout` and shells report for SIGHUP, SIGINT, SIGKILL and SIGTERM.
            (None, Some(code @ (124 | 129 | 130 | 137 | 143))) => format!("it was killed (exit code {code})"),
            (None, None) => "it was killed".to_owned(),
            (None, Some(_)) => return None,
        };
        Some(Problem::new(EndingClass::Killed, message))
    }

    fn bad_exit(&self, exit: Exit) -> Problem {
        // A shell says 126 for "not executable" and 127 for "not found".
        let class =
            if matches!(exit.code, Some(126 | 127)) { EndingClass::Configuration } else { EndingClass::Transient };
        let said = self.stderr.last_error();
        let separator = if said.is_empty() { "" } else { ": " };
        Problem::new(class, format!("it exited with code {}{separator}{said}", exit.code.unwrap_or(-1)))
    }
}
