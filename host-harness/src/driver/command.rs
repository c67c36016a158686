//! Commands of the user's that are no part of a review: setup, git hooks and notifiers.

use std::fs;
use std::path::Path;

use super::jobs_of;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::sys::random_bytes;
use crate::wit::{EndedJob, EndingClass, Job, Limits, Reply, Role};

#[derive(Default)]
pub struct Command<'a> {
    pub words: Vec<String>,
    /// The default is the root of the tree under review.
    pub folder: Option<&'a Path>,
    pub environment: Vec<(String, String)>,
    pub input: String,
    pub timeout_ms: u64,
}

/// Runs one under a supervisor, so that it cannot hang or outlive us. `Err` inside has the reason if it does not succeed.
pub fn run(project: &Project, command: Command) -> Result<std::result::Result<(), String>> {
    let (Command { words, folder, mut environment, input, timeout_ms }, mut jobs) = (command, jobs_of(project));
    let token = format!("{:032x}", u128::from_le_bytes(random_bytes()?));
    environment.push(("REVIEW_BUDGET_ATTEMPT".to_owned(), token.clone()));
    let job = Job {
        token: token.clone(),
        role: Role::Verifier,
        provider: String::new(),
        gate: None,
        step: None,
        part: None,
        command: words,
        environment,
        prompt: input,
        files: Vec::new(),
        format: "exit-code".to_owned(),
        limits: Limits { timeout_ms: Some(timeout_ms), ..Limits::default() },
        fixed_model: false,
        sandbox: None,
    };
    if let Err(reason) = jobs.prepare(job, folder.unwrap_or(project.tree()))? {
        return Ok(Err(reason));
    }
    let reply = match jobs.start(&token) {
        Reply::Done => jobs.wait(None, &mut |_, _| {})?,
        failed => failed,
    };
    let _ = fs::remove_dir_all(jobs.folder(&token).0);
    match reply {
        Reply::Ended(EndedJob { ending, .. })
            if ending.class == EndingClass::Completed && ending.exit_code == Some(0) =>
        {
            Ok(Ok(()))
        }
        _ if project.is_interrupted() => Err(Error::Interrupted),
        Reply::Ended(EndedJob { ending, .. }) => {
            let said = [&ending.reason, &ending.diagnostics, &ending.reply]
                .into_iter()
                .find_map(|text| text.trim().lines().next_back());
            Ok(Err(
                said.map_or_else(|| format!("it exited with code {}", ending.exit_code.unwrap_or(-1)), str::to_owned)
            ))
        }
        Reply::LaunchFailed(failure) => Ok(Err(failure.reason)),
        _ => Err(Error::Interrupted),
    }
}
