//! Ordinary work. It has no history, so a held task waits in a file of its own.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::driver::{Observer, Session};
use crate::error::{IoContext, Result};
use crate::project::Project;
use crate::saved;
use crate::sys::clock;
use crate::sys::durable::{self, Access};
use crate::wit::{Action, ExecOrder, Outcome, Resume};

const TITLE_CHARS_MAX: usize = 60;

pub struct HeldTask {
    /// `None` unless the caller is a person.
    pub hold_id: Option<String>,
    pub provider: String,
    /// Its first line, with credentials masked.
    pub title: String,
    pub held_at_unix_ms: u64,
}

pub fn held(project: &Project) -> Result<Vec<HeldTask>> {
    let mut tasks = Vec::new();
    for name in durable::names_in(&project.state_for("errands"))? {
        let Some(hold_id) = name.strip_suffix(".json") else { continue };
        let path = held_path(project, hold_id);
        // An error would name the file, and so the hold. `resume` tells whoever has the id what is wrong.
        let Ok(file) = File::open(&path) else { continue };
        let (Ok(order), Ok(held_at)) = (read_order(&file, &path), file.metadata().and_then(|file| file.modified()))
        else {
            continue;
        };
        let task = project.policy.mask(&order.task)?;
        tasks.push(HeldTask {
            hold_id: project.require_person().is_ok().then(|| hold_id.to_owned()),
            provider: order.provider,
            title: task.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARS_MAX).collect(),
            held_at_unix_ms: clock::millis(held_at.duration_since(UNIX_EPOCH).unwrap_or_default()),
        });
    }
    tasks.sort_by_key(|task| task.held_at_unix_ms);
    Ok(tasks)
}

/// `held` is the file that it waited in, if it is being resumed.
pub fn run(project: &Project, order: ExecOrder, mut held: Option<&Path>, observe: &mut Observer) -> Result<Outcome> {
    // The hold stands until something is launched, and works once.
    let outcome = Session::for_exec(project, &order)?.drive(observe, |action| {
        if matches!(action, Action::Start(_))
            && let Some(held) = held.take()
        {
            fs::remove_file(held).or_cannot("remove", held)?;
        }
        Ok(())
    })?;
    if let Some(id) = outcome.hold.as_ref().and_then(|hold| hold.id.as_ref()) {
        let json = serde_json::to_vec(&saved::ExecOrder::from(order)).unwrap_or_default();
        durable::replace(&held_path(project, id), &json, Access::Private)?;
    }
    Ok(outcome)
}

/// `None` if no task has this hold.
pub fn resume(project: &Project, resume: &Resume, observe: &mut Observer) -> Result<Option<Outcome>> {
    if !resume.hold_id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Ok(None);
    }
    let held = held_path(project, &resume.hold_id);
    let Some(file) = File::open(&held).if_exists("read", &held)? else { return Ok(None) };
    // Of two racing resumes, one gets the lock while the file still has its name.
    if file.try_lock().is_err() || !held.exists() {
        return Ok(None);
    }
    run(project, ExecOrder { resume: Some(resume.clone()), ..read_order(&file, &held)? }, Some(&held), observe)
        .map(Some)
}

fn read_order(file: &File, path: &Path) -> Result<ExecOrder> {
    let order = serde_json::from_reader::<_, saved::ExecOrder>(BufReader::new(file));
    order.map(Into::into).map_err(Into::into).or_cannot("read", path)
}

fn held_path(project: &Project, hold_id: &str) -> PathBuf {
    project.state_for("errands").join(format!("{hold_id}.json"))
}
