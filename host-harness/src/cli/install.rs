//! Adds the hook to an agent CLI's settings, and takes it out again.

mod codex_config;
mod command;
mod hooks_json;
mod settings_file;
mod site;
pub mod state;

use std::fs;
use std::path::{Path, PathBuf};

use review_budget::Harness;
use serde_json::json;

use self::settings_file::SettingsFile;
use self::site::{LOCAL_SETTINGS, Place, Site, local_worktree};
use crate::Done;
use crate::args::{HookAgent, HookPlace};
use crate::global::Global;
use crate::problem::Problem;
use crate::terminal::{self, escape, out};

const ROLE: (&str, &str) = ("REVIEW_BUDGET_ROLE", "host-agent");

/// A file's new text.
struct Edit {
    path: PathBuf,
    text: String,
    /// Nothing is left in it.
    is_empty: bool,
}

pub fn add(global: &Global, place: &HookPlace) -> Done {
    let harness = global.harness()?;
    let (site, setup) = (Site::chosen(&harness, place)?, harness.installation());
    if site.place == Place::Local && setup.is_tracked(local_worktree(&harness), LOCAL_SETTINGS) {
        return Err(Problem::usage(
            format!("git tracks {LOCAL_SETTINGS}, so a hook in it would not be personal"),
            &format!("run `git rm --cached {LOCAL_SETTINGS}`, or leave out --local"),
        ));
    }
    let edits = additions(&site, &command::line(global))?;
    for Edit { path, text, .. } in &edits {
        harness.write_file(path, text)?;
    }

    let mut notes = vec![
        "When the agent wants to stop, its change is reviewed. A rejection sends it back, at most twice for each gate.",
        "The plan is bound to your prompt: the agent's own turns and commits cannot renew it.",
        "Once it has ended, your next prompt that changes files opens a successor, with a budget of its own.",
        "If the reviewer fails, you are told and the agent may stop.",
    ];
    if site.place == Place::Local {
        notes.push(if setup.keep_out_of_commits(local_worktree(&harness), LOCAL_SETTINGS)? {
            "The file is yours alone: git ignores it in this clone."
        } else {
            "A `!` pattern in .gitignore keeps git from ignoring the file. Take care not to commit it."
        });
    }
    if global.store.is_some() {
        notes.push("No password is saved with --store. If the store needs one, start the agent with PGPASSWORD set.");
    }
    notes.push(if site.agent == HookAgent::Codex {
        "Codex runs the hook only after you trust this project, and the hook itself with /hooks."
    } else {
        "Restart Claude Code to load it."
    });
    let paths = paths(&edits);
    if global.json {
        terminal::json(&json!({"status": "OK", "files": paths, "notes": notes}));
    } else {
        out(format!("The hook is in {}.\n\n{}", escape(paths.join(" and ")), notes.join("\n")));
    }
    Ok(0)
}

pub fn remove(global: &Global, place: &HookPlace) -> Done {
    let harness = global.unconfigured_harness()?;
    harness.installation().require_person()?;
    let site = Site::chosen(&harness, place)?;
    let edits = removals(&site)?;
    let mut deleted = Vec::new();
    for Edit { path, text, is_empty } in &edits {
        // A link is the user's, and so is the file that it leads to.
        if *is_empty && !path.is_symlink() {
            delete(&harness, &site, path)?;
            deleted.push(path.display().to_string());
        } else {
            harness.write_file(path, text)?;
        }
    }

    let (paths, mut notes) = (paths(&edits), remaining(&harness, &site));
    if !paths.is_empty() {
        notes.push("Restart the agent, if it is running.".to_owned());
    }
    if global.json {
        terminal::json(&json!({"status": "OK", "files": paths, "deleted": deleted, "notes": notes}));
        return Ok(0);
    }
    if paths.is_empty() {
        out(format!("There is nothing to remove from {}.", escape(site.hooks_file().display())));
    }
    for path in &paths {
        let more = if deleted.contains(path) { ", and the file, which had nothing else" } else { "" };
        out(format!("Removed the hook from {}{more}.", escape(path)));
    }
    notes.iter().for_each(|note| out(escape(note)));
    Ok(0)
}

/// Every file is read and checked before the first is written. A byte order mark is dropped, since
/// the agent must be able to read the hook.
fn additions(site: &Site, line: &str) -> Result<Vec<Edit>, Problem> {
    let file = SettingsFile::read(site.hooks_file())?;
    let mut settings = file.json()?;
    hooks_json::add(&mut settings, line, site.agent).ok_or_else(|| file.invalid())?;
    let mut edits = vec![Edit { text: file.json_text(&settings), path: file.path, is_empty: false }];
    if let Some(path) = site.variables_file() {
        let file = SettingsFile::read(path)?;
        let mut config = file.toml()?;
        codex_config::add_role(&mut config).ok_or_else(|| file.invalid())?;
        edits.push(Edit { text: file.toml_text(&config), path: file.path, is_empty: false });
    }
    Ok(edits)
}

/// Only for the files that have something of ours.
fn removals(site: &Site) -> Result<Vec<Edit>, Problem> {
    let file = SettingsFile::read(site.hooks_file())?;
    let mut settings = file.json()?;
    let had_entries = hooks_json::remove_entries(&mut settings, site.agent);
    // A hook inside a command of the user's own stays, and still needs the variable.
    let mut events = hooks_json::events(site.agent).iter();
    let is_gone = events.all(|(event, _)| hooks_json::lines_at(&settings, event).is_empty());
    let had_role = is_gone && hooks_json::remove_role(&mut settings);
    let mut edits = Vec::new();
    if had_entries || had_role {
        let text = format!("{}{}", file.mark(), file.json_text(&settings));
        edits.push(Edit { path: file.path, text, is_empty: settings.is_empty() });
    }
    if is_gone && let Some(path) = site.variables_file() {
        let file = SettingsFile::read(path)?;
        let mut config = file.toml()?;
        if codex_config::remove_role(&mut config) {
            let text = file.toml_text(&config);
            edits.push(Edit {
                is_empty: text.trim().is_empty(),
                text: format!("{}{text}", file.mark()),
                path: file.path,
            });
        }
    }
    Ok(edits)
}

fn delete(harness: &Harness, site: &Site, path: &Path) -> Result<(), Problem> {
    fs::remove_file(path).map_err(|error| Problem::io("remove", path, error))?;
    // This fails unless the folder is empty. The user's own stays, since a variable may name it.
    if site.place != Place::User {
        let _ = fs::remove_dir(&site.folder);
    }
    if site.place == Place::Local {
        harness.installation().stop_ignoring(LOCAL_SETTINGS)?;
    }
    Ok(())
}

/// The places where a hook still runs for this project.
fn remaining(harness: &Harness, removed: &Site) -> Vec<String> {
    let note = |site: Site| {
        let file = site.hooks_file();
        if site == *removed {
            format!("A command of your own in {} still runs the hook. Remove it by hand.", file.display())
        } else {
            format!("There is a hook in {} too. {} removes it.", file.display(), site.command_to("uninstall"))
        }
    };
    state::survey(harness).into_iter().filter(|state| state.found.is_ok()).map(|state| note(state.site)).collect()
}

fn paths(edits: &[Edit]) -> Vec<String> {
    edits.iter().map(|edit| edit.path.display().to_string()).collect()
}
