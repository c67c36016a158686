//! Says what is installed, what is in force, and whether the state is sound.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use console::style;
use review_budget::Harness;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::global::Global;
use crate::install::state::{self, HookState};
use crate::problem::Problem;
use crate::terminal::{self, escape, escape_lines, out};
use crate::{Done, operate};

const VERSION_PATIENCE: Duration = Duration::from_secs(10);

struct Program<'a> {
    name: &'a str,
    path: Option<PathBuf>,
    version: Option<String>,
}

impl<'a> Program<'a> {
    fn find(name: &'a str) -> Self {
        let path = which::which(name).ok();
        let version = || {
            let mut command = Command::new(path.as_ref()?);
            let mut child = review_budget::SECRET_VARIABLES
                .iter()
                .fold(&mut command, Command::env_remove)
                .arg("--version")
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .ok()?;
            let started = Instant::now();
            while child.try_wait().ok()?.is_none() {
                if started.elapsed() > VERSION_PATIENCE {
                    return child.kill().and_then(|()| child.wait()).ok().and(None);
                }
                thread::sleep(Duration::from_millis(5));
            }
            let said = String::from_utf8_lossy(&child.wait_with_output().ok()?.stdout).into_owned();
            let number = said.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
            // Copilot CLI's ends a sentence.
            Some(number.trim_end_matches('.').to_owned())
        };
        Self { name, version: version(), path }
    }
}

pub fn examine(global: &Global) -> Done {
    let harness = global.harness()?;
    let agents = harness.policy().built_in_agents()?;
    let names = agents.iter().map(|agent| agent.name.as_str()).chain(["git"]);
    let programs: Vec<_> = thread::scope(|scope| {
        let searches: Vec<_> = names.map(|name| scope.spawn(move || Program::find(name))).collect();
        searches.into_iter().filter_map(|search| search.join().ok()).collect()
    });
    let agent = |program: &Program| agents.iter().find(|agent| agent.name == program.name);
    let mut too_old = Vec::new();
    for program in &programs {
        if let Some(version) = &program.version
            && harness.policy().is_too_old(program.name, version)?
        {
            too_old.push(program.name);
        }
    }

    let (readiness, checked) = (harness.check_settings().err().map(Problem::from), harness.verify(None)?);
    let settings: Value =
        serde_json::from_str(&harness.policy().mask(&in_force(&harness).to_string())?).unwrap_or_default();
    let hooks = state::survey(&harness);
    let is_sound = readiness.is_none()
        && !checked.iter().any(|plan| plan.needs_attention())
        && !hooks.iter().any(HookState::is_broken);
    // A command that the user wrote may hold a password.
    let masked = |text: String| harness.policy().mask(&text);
    if global.json {
        let hooks = masked(hooks.iter().map(HookState::json).collect::<Value>().to_string())?;
        let program = |it: &Program| {
            json!({
                "name": it.name,
                "path": it.path.as_ref().map(|path| path.to_string_lossy()),
                "version": it.version,
                "tested": agent(it).map(|agent| &agent.tested),
                "oldest": agent(it).map(|agent| &agent.oldest),
                "too_old": too_old.contains(&it.name),
            })
        };
        terminal::json(&json!({
            "status": if is_sound { "OK" } else { "ERROR" },
            "version": env!("CARGO_PKG_VERSION"),
            "component_sha256": format!("{:x}", Sha256::digest(review_budget::COMPONENT)),
            "programs": programs.iter().map(program).collect::<Value>(),
            "project": harness.project_root().to_string_lossy(),
            "state": harness.state_folder().to_string_lossy(),
            "database": harness.database_location(),
            "config_file": harness.config_path().map(|path| path.to_string_lossy()),
            "config": settings,
            "config_problem": readiness.as_ref().map(Problem::details),
            "hooks": serde_json::from_str::<Value>(&hooks).unwrap_or_default(),
            "plans": checked.iter().map(operate::checked_json).collect::<Value>(),
        }));
        return Ok((!is_sound).into());
    }

    out(style("Programs").bold());
    for program @ Program { name, path, version } in &programs {
        let Some(path) = path else {
            out(format!("  {name:<9} {}", style("not found").dim()));
            continue;
        };
        let remark = match agent(program) {
            Some(agent) if too_old.contains(name) => {
                style(format!(" (too old: install {} or later)", agent.oldest)).red()
            }
            Some(agent) if version.as_ref() == Some(&agent.tested) => style(" (the tested version)".to_owned()).green(),
            Some(agent) => style(format!(" (tested with {})", agent.tested)).yellow(),
            None => style(String::new()),
        };
        out(format!(
            "  {name:<9} {}{remark} at {}",
            escape(version.as_deref().unwrap_or("unknown version")),
            escape(path.display())
        ));
    }
    let source = harness
        .config_path()
        .map_or("the defaults; there is no .review-budget.toml".to_owned(), |path| path.display().to_string());
    out(format!("\n{} from {}", style("Configuration").bold(), escape(source)));
    out(escape_lines(&toml::to_string(&settings).unwrap_or_default(), "  "));
    if let Some(problem) = &readiness {
        out(format!("{} {}\n  {} {}", style("✗").red(), escape(&problem.message), style("hint:").cyan(), problem.hint));
    }
    out(format!("\n{}", style("Hook").bold()));
    if hooks.is_empty() {
        out("  not installed; `review-budget hook install` adds it");
    }
    for hook in &hooks {
        out(masked(hook.describe())?);
    }
    out(format!(
        "\n{} of {}, in {}",
        style("State").bold(),
        escape(harness.project_root().display()),
        escape(harness.database_location().unwrap_or_else(|| harness.state_folder().display().to_string()))
    ));
    out(operate::describe(&checked));
    Ok((!is_sound).into())
}

/// The configuration without the keys that are not set.
fn in_force(harness: &Harness) -> Value {
    fn prune(value: &mut Value) {
        if let Value::Object(keys) = value {
            keys.values_mut().for_each(prune);
            keys.retain(|_, value| !(value.is_null() || *value == json!([]) || *value == json!({})));
        }
    }
    let mut settings = json!(harness.config());
    settings["archive"] = harness.archive_folder().to_string_lossy().into();
    prune(&mut settings);
    settings
}
