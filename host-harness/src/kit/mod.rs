//! A scripted agent, for testing orchestrators with no model and no key. `docs/test-kit.md`
//! describes its scenarios.

mod formats;

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::Command;
use std::{env, thread};

use serde::Deserialize;
use serde_json::{Value, json};
use strum::{IntoStaticStr, VariantArray};

use self::formats::Ending;
pub use self::formats::Format;
use crate::component::Policy;
use crate::error::{Error, IoContext, Result};
use crate::project::config::parse_toml;
use crate::project::config_values::{Choice, Period};
use crate::wit::{Gate, Role, Step, Word};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Scenario {
    rule: Vec<Rule>,
}

/// The first rule that matches is played. With none, the agent approves or completes.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rule {
    /// A plan or a branch. It stands for the successors too.
    plan: Option<String>,
    role: Option<Choice<Role>>,
    gate: Option<Choice<Gate>>,
    step: Option<Choice<Step>>,
    ordinal: Option<u8>,
    /// The rule is played at most this often.
    times: Option<usize>,
    delay: Option<Period>,
    write: BTreeMap<String, String>,
    shell: Option<String>,
    r#do: Option<Choice<Act>>,
    say: Option<String>,
    findings: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
enum Act {
    Approve,
    Reject,
    Edit,
    Dispute,
    Blocked,
    Hang,
    Crash,
    RateLimit,
    Quota,
    Auth,
    Misconfigured,
    TooLarge,
    Overloaded,
    Nonsense,
    Silence,
    Truncate,
    /// Takes turn after turn, spending tokens, until it is stopped.
    Ramble,
}

impl Word for Act {}

/// Plays one run, and returns its exit code. Each run adds a line of JSON to the log.
pub fn play(scenario: &Path, format: Format, log: &Path) -> Result<u8> {
    let bytes = crate::sys::durable::read(scenario)?
        .ok_or_else(|| Error::NotFound { kind: "scenario", name: scenario.display().to_string() })?;
    let Scenario { rule: rules } = parse_toml(&bytes, scenario)?;
    let mut prompt = String::new();
    io::stdin().read_to_string(&mut prompt).or_cannot("read", Path::new("the prompt"))?;

    let (index, is_reviewer) = log_run(&rules, log, &prompt).or_cannot("write", log)?;
    let default = Rule::default();
    let rule = index.map_or(&default, |index| &rules[index]);
    let act = rule.r#do.map_or(if is_reviewer { Act::Approve } else { Act::Edit }, |act| act.0);
    let mut out = formats::Printer::start(format);

    if let Some(delay) = rule.delay {
        out.use_tool("Read", rule.write.keys().next().map_or("the change", String::as_str));
        thread::sleep(std::time::Duration::from_millis(delay.millis()));
    }
    for (path, text) in &rule.write {
        let path = Path::new(path);
        fs::create_dir_all(path.parent().unwrap_or(path))
            .and_then(|()| fs::write(path, text))
            .or_cannot("write", path)?;
    }
    if let Some(shell) = &rule.shell {
        Command::new("sh").args(["-c", shell]).stdout(io::stderr()).status().or_cannot("run", Path::new("sh"))?;
    }

    let say = |default: &str| rule.say.clone().unwrap_or(default.to_owned());
    let error = |status, default| Ending::Error { status, message: say(default) };
    let ending = match act {
        Act::Approve => answer(&say("No defect found."), "APPROVED", "findings", rule.findings.clone()),
        Act::Reject if rule.findings.is_empty() => answer(
            &say("One defect."),
            "REJECTED",
            "findings",
            vec![json!({"severity": "High", "title": "A scripted defect"})],
        ),
        Act::Reject => answer(&say("See the findings."), "REJECTED", "findings", rule.findings.clone()),
        Act::Edit => answer(&say("Fixed."), "COMPLETE", "answers", answers(&prompt, "fixed", &say("Fixed."))),
        Act::Dispute => answer("", "COMPLETE", "answers", answers(&prompt, "disputed", &say("The finding is wrong."))),
        Act::Blocked => answer(&say("I could not read the change."), "BLOCKED", "findings", Vec::new()),
        Act::Nonsense => Ending::Text(say("Colourless green ideas sleep furiously.")),
        Act::Silence => Ending::Text(String::new()),
        Act::Truncate => Ending::Nothing(0),
        Act::Crash => {
            eprintln!("{}", say("the scripted agent crashed"));
            Ending::Nothing(1)
        }
        Act::RateLimit => error(429, "Rate limit reached. Please retry in 1s."),
        Act::Quota => error(400, "Your credit balance is too low."),
        Act::Auth => error(401, "Invalid API key."),
        Act::Misconfigured => error(404, "The model does not exist."),
        Act::TooLarge => error(400, "Prompt is too long."),
        Act::Overloaded => error(529, "Overloaded."),
        Act::Hang | Act::Ramble => loop {
            if act == Act::Ramble {
                out.use_tool("Read", "one more file");
            }
            thread::sleep(std::time::Duration::from_millis(10));
        },
    };
    Ok(out.finish(ending))
}

/// Chooses the rule under a lock on the log, since lanes run side by side.
fn log_run(rules: &[Rule], log: &Path, prompt: &str) -> io::Result<(Option<usize>, bool)> {
    let variable = |name: &str| env::var(format!("REVIEW_BUDGET_{name}")).unwrap_or_default();
    let [plan, role, gate, step, ordinal] = ["PLAN", "ROLE", "GATE", "STEP", "ORDINAL"].map(variable);
    let mut file = OpenOptions::new().read(true).append(true).create(true).open(log)?;
    file.lock()?;
    let played: Vec<Value> = serde_json::Deserializer::from_reader(io::BufReader::new(&file))
        .into_iter()
        .map_while(|line| line.ok())
        .collect();
    let matches = |index: usize, rule: &Rule| {
        let wanted = [
            rule.role.map(|it| it.0.word()),
            rule.gate.map(|it| it.0.word()),
            rule.step.map(|it| it.0.word()),
            rule.ordinal.map(|it| it.to_string()),
        ];
        wanted
            .iter()
            .zip([&role, &gate, &step, &ordinal])
            .all(|(wanted, actual)| wanted.as_ref().is_none_or(|wanted| wanted == actual))
            && rule.plan.as_ref().is_none_or(|wanted| is_plan(wanted, &plan))
            && rule.times.is_none_or(|times| played.iter().filter(|run| run["rule"] == index).count() < times)
    };
    let index = rules.iter().enumerate().position(|(index, rule)| matches(index, rule));
    let run = json!({"plan": plan, "role": role, "gate": gate, "step": step, "ordinal": ordinal.parse::<u8>().ok(), "rule": index, "pid": std::process::id(), "prompt": prompt});
    file.write_all(format!("{run}\n").as_bytes())?;
    Ok((index, !matches!(role.as_str(), "corrector" | "worker")))
}

/// By any name that `--plan` takes.
fn is_plan(name: &str, id: &str) -> bool {
    let ids = Policy::new().and_then(|policy| {
        let named = policy.plan_id(name)?.ok();
        let named = named.map(|it| policy.successor_id(&it.first, it.place.unwrap_or(1))).transpose()?;
        Ok([named, Some(policy.branch_plan(name)?)])
    });
    ids.into_iter()
        .flatten()
        .flatten()
        .any(|named| named == id || id.strip_prefix(&named).is_some_and(|rest| rest.starts_with('+')))
}

fn answer(prose: &str, verdict: &'static str, key: &str, items: Vec<Value>) -> Ending {
    let token = env::var("REVIEW_BUDGET_ATTEMPT").map(|token| format!("attempt: {token}\n")).unwrap_or_default();
    let text = format!(
        "{prose}\n\n```pidex-review-outcome-v1\n{}\n```\n<!-- ROUTING\nverdict: {verdict}\n{token}-->\n",
        json!({key: items})
    );
    Ending::Answer {
        text,
        findings: if key == "findings" { items } else { Vec::new() },
        rejects: verdict == "REJECTED",
    }
}

/// An answer for each finding that the prompt assigns.
fn answers(prompt: &str, action: &str, note: &str) -> Vec<Value> {
    let assigned = prompt
        .split_once("## Assigned findings")
        .map_or("", |(_, rest)| rest.split("</material-").next().unwrap_or(rest));
    let ids =
        assigned.lines().filter_map(|line| line.split_once(" [")).map(|(id, _)| id).filter(|id| !id.contains(' '));
    ids.map(|id| json!({"id": id, "action": action, "note": note})).collect()
}
