//! `.review-budget.toml`. The comments on the fields become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::config_values::{Choice, Names, Period, Size};
use crate::component::Policy;
use crate::error::{Error, Result};
use crate::wit::{Gate, Severity, Word};

pub const FILE_NAME: &str = ".review-budget.toml";
const BYTES_MAX: usize = 1 << 20;
const COMMAND_TIMEOUT_MS_DEFAULT: u64 = 30 * 60 * 1000;

/// Settings of review-budget. None of them changes the budget.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The gates that must approve a change. The default is `code-review`.
    pub(crate) gates: Vec<Choice<Gate>>,
    /// Where agents run, and how the project's root is found.
    pub(crate) mode: Choice<Mode>,
    /// The branch that changes are measured from. The default is `origin`'s, else `main`, `master`, `trunk` or `develop`.
    pub(crate) base: Option<String>,
    /// The plan document: what the critic reviews, and where salvage reads `status`.
    pub(crate) spec: Option<String>,
    /// Shell commands that must pass before a review can approve.
    pub(crate) verify: Vec<String>,
    /// Shell commands that prepare a worktree which `queue` has made, such as `npm ci`.
    pub(crate) setup: Vec<String>,
    /// The limit for each verify command, setup command and git hook. The default is 30 minutes.
    pub(crate) verify_timeout: Option<Period>,
    /// Patterns, as in `.gitignore`, for files that are no part of a change.
    pub(crate) exclude: Vec<String>,
    /// The longest wait for a provider's limit to lift. The default is 5 minutes.
    pub(crate) max_wait: Option<Period>,
    /// The folder for findings that are left open.
    pub(crate) archive: Option<String>,
    /// The file for reviews that are still owed.
    pub(crate) ledger: Option<String>,
    /// In `hardened-pipeline` mode, the command that every agent and verify command runs under.
    pub(crate) wrapper: Vec<String>,
    /// In `project-pipeline` mode, the id of the project's record in the registry.
    pub(crate) project_id: Option<String>,
    /// The project's name in a database store. The default is its remote, such as `github.com/acme/shop`.
    pub(crate) project_name: Option<String>,
    /// A command that gets each hold, deferral and salvage as JSON on its standard input.
    pub(crate) notify: Vec<String>,
    /// Whether those also go to the desktop. The default is true.
    pub(crate) notify_desktop: Option<bool>,
    /// Commands that review or correct, and adjustments to the built-in ones.
    pub(crate) provider: BTreeMap<String, Provider>,
    /// Who works at each gate, and within which limits.
    pub(crate) gate: BTreeMap<Choice<Gate>, GateConfig>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    #[default]
    HostDirect,
    HardenedPipeline,
    ProjectPipeline,
}

impl Word for Mode {}

#[derive(Clone, Copy, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
enum OnTimeout {
    Retry,
    SalvageIfDone,
    Defer,
}

impl Word for OnTimeout {}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Provider {
    /// The program and its arguments. No shell reads them; the prompt is on standard input.
    command: Vec<String>,
    /// More arguments for a built-in CLI.
    args: Vec<String>,
    /// How its output is read. With no `command`, the built-in CLI to run.
    #[schemars(schema_with = "formats")]
    format: Option<String>,
    /// The model that a built-in CLI must use.
    model: Option<String>,
    /// How hard the model thinks, in its CLI's own word, such as `low` or `high`.
    effort: Option<String>,
    /// Lets a built-in corrector run commands outside a sandbox.
    shell: bool,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct GateConfig {
    /// Of a list, the first that is not out of quota. The default is the first agent CLI that is installed.
    reviewer: Option<Names>,
    /// It may be a list too. The default is the reviewer, if that is an agent.
    corrector: Option<Names>,
    /// Reviewers that run beside the first. Their findings are advice.
    secondary: Vec<String>,
    /// Decides which advice blocks.
    adjudicator: Option<String>,
    /// The limit for one attempt. The default is 30 minutes.
    timeout: Option<Period>,
    /// The longest silence, or `off`. The default is 10 minutes for streaming formats, else off.
    stall: Option<Period>,
    /// The most turns of one attempt.
    max_turns: Option<u32>,
    /// The most tokens of one attempt.
    max_tokens: Option<u64>,
    /// The most that one attempt may cost, in US dollars.
    max_cost: Option<f64>,
    /// What follows a review that timed out, stalled or went over its token or cost limit.
    on_timeout: Option<Choice<OnTimeout>>,
    /// How many timeouts come before a salvage. The default is 1.
    salvage_after: Option<u32>,
    /// The least severity at which an agent's finding blocks. The default is `high`.
    block_at: Option<Choice<Severity>>,
    /// The most diff that one agent is given to review. A larger change is split. The default is 150 KB.
    part_size: Option<Size>,
    /// How many parts of a change are reviewed at a time. The default is 4.
    parts_at_once: Option<u32>,
}

impl Config {
    pub(crate) fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let config: Self = parse_toml(bytes, path)?;
        if !config.wrapper.is_empty() && config.mode.0 != Mode::HardenedPipeline {
            let suggestion = "set `mode = \"hardened-pipeline\"`, or remove `wrapper`".to_owned();
            let problem = format!("`wrapper` would not be used in {} mode", config.mode.0.word());
            return Err(Error::Config { path: path.to_owned(), problem, suggestion: Some(suggestion) });
        }
        Ok(config)
    }

    pub fn schema() -> Schema {
        schemars::schema_for!(Self)
    }

    pub fn mode(&self) -> Mode {
        self.mode.0
    }

    /// For a setup command or a git hook.
    pub(crate) fn command_timeout_ms(&self) -> u64 {
        self.verify_timeout.map_or(COMMAND_TIMEOUT_MS_DEFAULT, Period::millis)
    }

    /// For a host that launches one agent at a time. Its provider reviews at each gate that names no reviewer.
    pub(crate) fn for_host(&self, name: &str) -> Self {
        let mut config = self.clone();
        if !config.provider.keys().any(|known| known.eq_ignore_ascii_case(name)) {
            config.provider.insert(name.to_owned(), Provider { command: vec![name.to_owned()], ..Provider::default() });
        }
        for gate in Gate::CHOICES {
            let gate = config.gate.entry(Choice(*gate)).or_default();
            gate.reviewer.get_or_insert_with(|| Names(vec![name.to_owned()]));
            gate.parts_at_once = Some(1);
        }
        config
    }
}

pub fn parse_toml<T: serde::de::DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    let refuse = |problem: String, suggestion| Error::Config { path: path.to_owned(), problem, suggestion };
    let text = std::str::from_utf8(bytes).ok().filter(|text| text.len() <= BYTES_MAX);
    let text = text.ok_or_else(|| {
        refuse("it is not UTF-8 text of at most 1 MiB".to_owned(), Some("save it as UTF-8".to_owned()))
    })?;
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let line = 1 + bytes[..error.span().map_or(0, |span| span.start)].iter().filter(|byte| **byte == b'\n').count();
        let message = error.message().trim().replace("unknown field", "unknown key").replace('\n', ": ");
        match message.split_once(", expected ") {
            Some((what, expected)) if what.starts_with("unknown") => {
                refuse(format!("{what} on line {line}"), Some(suggestion(what, expected)))
            }
            _ => refuse(format!("{message} on line {line}"), None),
        }
    })
}

/// Both texts are serde's, which puts each name between backticks.
fn suggestion(what: &str, expected: &str) -> String {
    let typed = what.split('`').nth(1).unwrap_or_default().to_lowercase();
    let scored = expected.split('`').skip(1).step_by(2).map(|name| (strsim::jaro_winkler(&typed, name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score > 0.8 => format!("did you mean `{name}`?"),
        _ => format!("use {expected}"),
    }
}

/// Only the component knows the agent CLIs.
fn formats(_: &mut SchemaGenerator) -> Schema {
    match Policy::new().and_then(|policy| policy.formats()) {
        Ok(names) => json_schema!({"type": "string", "enum": names}),
        Err(_) => json_schema!({"type": "string"}),
    }
}
