//! Writes a first configuration from what is in the project and on this machine.

mod test_command;

use review_budget::CONFIG_FILE_NAME;
use serde_json::json;

use self::test_command::TestCommand;
use crate::Done;
use crate::global::Global;
use crate::problem::Problem;
use crate::terminal::{self, escape, out};

struct Found {
    agents: Vec<String>,
    /// Those that would do, for a machine that has none.
    known_agents: Vec<String>,
    base: Option<String>,
    tests: Vec<TestCommand>,
}

pub fn write(global: &Global, replaces: bool) -> Done {
    let harness = global.unconfigured_harness()?;
    let setup = harness.installation();
    setup.require_person()?;
    let folder = global.options().folder;
    let folder = folder.canonicalize().map_err(|error| Problem::io("resolve", folder, error))?;
    let path = folder.join(global.config.as_deref().unwrap_or(CONFIG_FILE_NAME.as_ref()));
    if !replaces && path.symlink_metadata().is_ok() {
        return Err(Problem::usage(
            format!("{} exists already, so it was left as it is", path.display()),
            "edit it, or replace it with `review-budget init --force`",
        ));
    }
    let found = Found {
        agents: setup.installed_agents()?,
        known_agents: harness.policy().built_in_agents()?.into_iter().map(|agent| agent.name).collect(),
        base: setup.usual_base()?,
        tests: test_command::find(&folder, harness.tree()),
    };
    setup.write(&path, &configuration(&found))?;

    let (verify, notes) = (found.verify(), notes(&found));
    if global.json {
        terminal::json(&json!({
            "status": "OK",
            "file": path.to_string_lossy(),
            "agents": found.agents,
            "reviewer": found.agents.first(),
            "base": found.base,
            "verify": verify,
            "notes": notes,
        }));
        return Ok(0);
    }
    out(format!("Wrote {}.\n", escape(path.display())));
    let tests = (!verify.is_empty()).then(|| verify.join(", "));
    for (name, value) in [("Reviewer", found.agents.first()), ("Base", found.base.as_ref()), ("Tests", tests.as_ref())]
    {
        out(format!("  {name:<8}  {}", escape(value.map_or("none", String::as_str))));
    }
    out(format!("\n{}", notes.join("\n")));
    Ok(0)
}

impl Found {
    /// A command that cannot start would hold the first run.
    fn verify(&self) -> Vec<&str> {
        self.tests.iter().filter(|test| test.lacks.is_none()).map(|test| test.line.as_str()).collect()
    }
}

/// What was not found is a comment, so that the file works as it is.
fn configuration(found: &Found) -> String {
    let base = match &found.base {
        Some(base) => format!("base = {}", toml::Value::from(base.as_str())),
        None => "# base = \"main\"".to_owned(),
    };
    let verify = match found.verify() {
        _ if found.tests.is_empty() => "# verify = [\"make test\"]\n".to_owned(),
        lines if lines.is_empty() => String::new(),
        lines => format!("verify = {}\n", toml::Value::from(lines)),
    };
    let unready = found.tests.iter().filter_map(|test| {
        Some(format!("# verify = {}  # needs {}\n", toml::Value::from(vec![test.line.as_str()]), test.lacks.as_ref()?))
    });
    let unready: String = unready.collect();
    let reviewer = |name: &String| format!("reviewer = {}", toml::Value::from(name.as_str()));
    let reviewers: String = match &found.agents[..] {
        [] => found.known_agents.iter().take(1).map(|name| format!("# {}\n", reviewer(name))).collect(),
        [first, others @ ..] => {
            let others: String =
                others.iter().map(|name| format!("# {}  # also installed\n", reviewer(name))).collect();
            format!("{}\n{others}", reviewer(first))
        }
    };
    format!(
        "# Settings of review-budget. `review-budget generate schema` describes every key.

# The branch that changes are measured from.
{base}

# Shell commands that run before each review, and must pass for an approval.
{verify}{unready}
[gate.code-review]
# The agent that reviews. It also corrects, unless `corrector` names another.
{reviewers}"
    )
}

fn notes(found: &Found) -> Vec<String> {
    let mut notes = Vec::new();
    if found.agents.is_empty() {
        notes.push(format!("No agent CLI was found. Install one, and log in: {}.", found.known_agents.join(", ")));
    }
    if found.base.is_none() {
        notes.push("No base branch was found. A run needs one with a commit: name it as `base`.".to_owned());
    }
    if found.tests.is_empty() {
        notes.push("No test command was found. If you have one, name it in `verify`.".to_owned());
    }
    notes.extend(found.tests.iter().filter_map(|test| {
        Some(format!("`{}` needs {}, so it is only a comment in the file.", test.line, test.lacks.as_ref()?))
    }));
    notes.extend(
        [
            "Next, read the file. On a branch, `review-budget run --dry-run` previews and `review-budget run` reviews.",
            "To share it, commit it. If that is on a branch, `run` shows it at a terminal and asks you to agree, once.",
        ]
        .map(str::to_owned),
    );
    notes
}
