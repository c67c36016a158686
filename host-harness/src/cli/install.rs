//! Adds the hook to an agent CLI's settings.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde_json::{Value, json};

use crate::args::{Global, HookAgent};
use crate::problem::Problem;
use crate::terminal::{self, escape, out, quoted};
use crate::{Done, own_path};

/// Events, with their timeouts in seconds. A Stop hook that times out lets the agent stop unreviewed,
/// so our own limits must come first.
const STOP: (&str, u32) = ("Stop", 6 * 60 * 60);
const PROMPT: (&str, u32) = ("UserPromptSubmit", 60);
const CLOSE: (&str, u32) = ("SessionEnd", 10);
const ROLE: (&str, &str) = ("REVIEW_BUDGET_ROLE", "host-agent");

pub fn hook(global: &Global, agent: HookAgent, for_user: bool) -> Done {
    let (variable, name, file) = match agent {
        HookAgent::Claude => ("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
        HookAgent::Codex => ("CODEX_HOME", ".codex", "hooks.json"),
    };
    let harness = global.harness()?;
    let folder = if for_user {
        env::var_os(variable).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(name)))
    } else {
        Some(harness.tree().join(name))
    };
    let folder = folder.ok_or_else(|| Problem::usage("there is no home folder", "leave out --user"))?;

    // Every file is read and checked before the first is written.
    let path = folder.join(file);
    let mut files = vec![(with_hook(&read(&path)?, &command(global), agent).ok_or_else(|| unreadable(&path))?, path)];
    if agent == HookAgent::Codex {
        let path = folder.join("config.toml");
        files.push((with_role(&read(&path)?).ok_or_else(|| unreadable(&path))?, path));
    }
    for (text, path) in &files {
        harness.write_file(path, text)?;
    }

    let paths: Vec<_> = files.iter().map(|(_, path)| path.display().to_string()).collect();
    let mut notes = vec![
        "When the agent wants to stop, its change is reviewed. A rejection sends it back, at most twice for each gate.",
        "The plan is bound to your prompt: the agent's own turns and commits cannot renew it.",
        "Once it has ended, your next prompt that changes files opens a successor, with a budget of its own.",
        "If the reviewer fails, you are told and the agent may stop.",
    ];
    if global.store.is_some() {
        notes.push("No password is saved with --store. If the store needs one, start the agent with PGPASSWORD set.");
    }
    notes.push(if agent == HookAgent::Codex {
        "Codex runs the hook only after you trust this project, and the hook itself with /hooks."
    } else {
        "Restart Claude Code to load it."
    });
    if global.json {
        terminal::json(&json!({"status": "OK", "files": paths, "notes": notes}));
    } else {
        out(format!("The hook is in {}.\n\n{}", escape(paths.join(" and ")), notes.join("\n")));
    }
    Ok(0)
}

fn command(global: &Global) -> String {
    // The bare name suits a file that is shared, and survives an upgrade.
    let is_on_path = which::which("review-budget")
        .and_then(|found| found.canonicalize().or(Err(which::Error::CannotCanonicalize)))
        .is_ok_and(|found| found == own_path());
    let mut words = vec![if is_on_path { "review-budget".to_owned() } else { quoted(own_path()) }];
    for (flag, path) in [("--config", &global.config), ("--state-dir", &global.state_dir)] {
        words.extend(
            path.iter()
                .flat_map(|path| std::path::absolute(global.path(path)))
                .map(|path| format!("{flag} {}", quoted(path))),
        );
    }
    words.extend(global.budget_options());
    format!("{} hook", words.join(" "))
}

fn read(path: &Path) -> Result<String, Problem> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => Ok(text.map_err(|error| Problem::io("read", path, error))?.trim_start_matches('\u{feff}').to_owned()),
    }
}

fn unreadable(path: &Path) -> Problem {
    Problem::usage(
        format!("{} is not valid settings, so it was left as it is", path.display()),
        "mend that file (JSON allows no comments or trailing commas), then run this again",
    )
}

fn with_hook(text: &str, command: &str, agent: HookAgent) -> Option<String> {
    let mut settings: Value = if text.trim().is_empty() { json!({}) } else { serde_json::from_str(text).ok()? };
    let root = settings.as_object_mut()?;
    let hooks = root.entry("hooks").or_insert(json!({})).as_object_mut()?;
    let events: &[_] = if agent == HookAgent::Claude { &[STOP, PROMPT, CLOSE] } else { &[STOP, PROMPT] };
    for (event, timeout) in events {
        register(hooks.entry(*event).or_insert(json!([])).as_array_mut()?, command, *timeout);
    }
    if agent == HookAgent::Claude {
        root.entry("env").or_insert(json!({})).as_object_mut()?.insert(ROLE.0.to_owned(), ROLE.1.into());
    }
    let written = format!("{settings:#}\n");
    Some(if text.contains("\r\n") { written.replace('\n', "\r\n") } else { written })
}

fn register(groups: &mut Vec<Value>, command: &str, timeout: u32) {
    let is_ours = |hook: &&mut Value| {
        hook["command"].as_str().is_some_and(|old| old.contains("review-budget") && old.ends_with(" hook"))
    };
    match groups.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut()).flatten().find(is_ours) {
        Some(hook) => hook["command"] = command.into(),
        None => groups.push(json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]})),
    }
}

fn with_role(text: &str) -> Option<String> {
    let mut config: toml_edit::DocumentMut = text.parse().ok()?;
    let policy = config.entry("shell_environment_policy").or_insert(toml_edit::table()).as_table_like_mut()?;
    let set = policy.entry("set").or_insert(toml_edit::value(toml_edit::InlineTable::new())).as_table_like_mut()?;
    set.insert(ROLE.0, toml_edit::value(ROLE.1));
    Some(config.to_string())
}
