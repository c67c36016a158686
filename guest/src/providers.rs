//! The command lines of the built-in agent CLIs.
//!
//! A reviewer gets its CLI's read-only mode, and a corrector the least that lets it edit. Each
//! CLI's own retries, model switching and hooks are held back where it has a way to do so.

use crate::error::{Result, refuse};
use crate::history::detail::Route;
use crate::names::is_identifier;
use crate::wit::{Format, Gate, Job, Limits, Provider, Role, Settings, Step};

/// In the order in which they are chosen when nothing is configured.
pub const BUILT_IN: [(&str, Format); 5] = [
    ("claude", Format::Claude),
    ("codex", Format::Codex),
    ("pi", Format::Pi),
    ("gemini", Format::Gemini),
    ("opencode", Format::Opencode),
];

pub fn built_in_providers() -> Vec<String> {
    BUILT_IN.map(|(name, _)| name.to_owned()).into()
}

fn built_in_format(name: &str) -> Option<Format> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, format)| *format)
}

pub fn built_in(name: &str) -> Option<Provider> {
    let provider = Provider {
        name: name.to_owned(),
        command: Vec::new(),
        args: Vec::new(),
        format: None,
        model: None,
        shell: false,
    };
    built_in_format(name).map(|_| provider)
}

pub fn check(provider: &Provider) -> Result<()> {
    let name = &provider.name;
    if !is_identifier(name) {
        refuse!(ConfigurationInvalid, "`{name}` is not a provider's name: use letters, digits, `.`, `_` and `-`");
    }
    if provider.command.is_empty() && !provider.format().is_stream() {
        refuse!(ConfigurationInvalid, "the provider `{name}` needs a `command`");
    }
    if !provider.command.is_empty() && provider.shell {
        refuse!(ConfigurationInvalid, "`shell` has no effect on `{name}`, which has a `command` of its own");
    }
    Ok(())
}

impl Provider {
    pub(crate) fn format(&self) -> Format {
        self.format.or(built_in_format(&self.name)).unwrap_or(Format::Text)
    }

    /// Whether we write all of its command line, and so know that a reviewer cannot edit.
    pub(crate) fn is_read_only(&self) -> bool {
        self.is_built_in() && self.args.is_empty()
    }

    fn is_built_in(&self) -> bool {
        self.command.is_empty()
    }
}

/// Who runs, and for what.
pub struct Order<'a> {
    pub token: String,
    pub role: Role,
    pub route: &'a Route,
    pub place: Option<(Gate, Step)>,
    pub ordinal: u8,
    pub limits: Limits,
    pub prompt: String,
    pub attachment: Option<String>,
    pub tree: Option<&'a str>,
}

pub fn job(settings: &Settings, provider: &Provider, order: Order) -> Job {
    let Order { token, role, route, place, ordinal, limits, prompt, attachment, tree } = order;
    let format = provider.format();
    let workspace = settings.workspace.as_ref();
    let folder = workspace.filter(|_| attachment.is_some()).map(|workspace| format!("{}/{token}", workspace.exchange));
    let mut line = CommandLine {
        role,
        shell: provider.shell && role.edits(),
        folder,
        limits,
        words: Vec::new(),
        environment: Vec::new(),
    };
    line.set("REVIEW_BUDGET_ROLE", role);
    line.set("REVIEW_BUDGET_ORDINAL", ordinal);
    line.set("REVIEW_BUDGET_ATTEMPT", &token);
    if let Some((gate, step)) = place {
        line.set("REVIEW_BUDGET_GATE", gate);
        line.set("REVIEW_BUDGET_STEP", step);
    }

    let wrapper = workspace.and_then(|workspace| workspace.isolation.as_ref()).filter(|_| tree.is_some());
    line.words.extend(wrapper.into_iter().flatten().chain(&provider.command).cloned());
    if provider.is_built_in() {
        match format {
            Format::Claude => line.claude(),
            Format::Codex => line.codex(),
            Format::Pi => line.pi(),
            Format::Gemini => line.gemini(),
            _ => line.opencode(),
        }
        line.option("--model", route.model.as_ref());
    } else if let Some(model) = &route.model {
        line.set("REVIEW_BUDGET_MODEL", model);
    }
    line.words.extend(provider.args.iter().cloned());
    if provider.is_built_in() && format == Format::Codex {
        line.push("-");
    }
    Job {
        token,
        role,
        provider: provider.name.clone(),
        gate: place.map(|(gate, _)| gate),
        step: place.map(|(_, step)| step),
        command: line.words,
        environment: line.environment,
        prompt,
        attachment,
        format,
        limits: limits.or_defaults(format),
        fixed_model: route.model.is_some(),
        sandbox: wrapper.and(tree).map(str::to_owned),
    }
}

struct CommandLine {
    role: Role,
    shell: bool,
    /// A folder outside the tree that the agent must be able to read.
    folder: Option<String>,
    limits: Limits,
    words: Vec<String>,
    environment: Vec<(String, String)>,
}

impl CommandLine {
    fn push(&mut self, words: &str) {
        self.words.extend(words.split(' ').map(str::to_owned));
    }

    fn option(&mut self, flag: &str, value: Option<impl ToString>) {
        self.words.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]));
    }

    fn set(&mut self, name: &str, value: impl ToString) {
        self.environment.push((name.to_owned(), value.to_string()));
    }

    fn by_permission(&self, read: &'static str, edit: &'static str, shell: &'static str) -> &'static str {
        if self.shell {
            shell
        } else if self.role.edits() {
            edit
        } else {
            read
        }
    }

    fn claude(&mut self) {
        self.push("claude -p --output-format stream-json --verbose --no-session-persistence --strict-mcp-config");
        // A project's settings would mark this child as the person's own agent.
        self.push(&format!(r#"--settings {{"disableAllHooks":true,"env":{{"REVIEW_BUDGET_ROLE":"{}"}}}}"#, self.role));
        self.push(self.by_permission(
            "--permission-mode dontAsk --tools Read,Grep,Glob",
            "--permission-mode acceptEdits --tools Read,Grep,Glob,Edit,Write",
            "--permission-mode acceptEdits --tools Read,Grep,Glob,Edit,Write,Bash --allowedTools Bash",
        ));
        // The change under review may bring settings of its own, and those can run commands.
        self.option("--setting-sources", (!self.shell).then_some("user"));
        self.option("--add-dir", self.folder.clone());
        self.option("--max-turns", self.limits.turns);
        self.option("--max-budget-usd", self.limits.cost_usd.and_then(serde_json::Number::from_f64));
        // Its default of ten retries hides a wrong key for three minutes.
        self.set("CLAUDE_CODE_MAX_RETRIES", 2);
        self.set("CLAUDE_CODE_NO_MODEL_FALLBACK", 1);
        // Under the Stop hook this is inherited, and would mark the run as nested.
        self.set("CLAUDECODE", "");
    }

    fn codex(&mut self) {
        self.push("codex exec --json --ephemeral --skip-git-repo-check --disable unbounded_connection_retries --disable hooks");
        self.push(&format!(
            r#"-c approval_policy="never" -c shell_environment_policy.set.REVIEW_BUDGET_ROLE="{}""#,
            self.role
        ));
        self.push(self.by_permission(
            "--sandbox read-only",
            "--sandbox workspace-write",
            "--sandbox danger-full-access",
        ));
    }

    fn pi(&mut self) {
        self.push("pi -p --mode json --no-session --no-extensions --tools");
        self.push(self.by_permission(
            "read,grep,find,ls",
            "read,grep,find,ls,edit,write",
            "read,grep,find,ls,edit,write,bash",
        ));
    }

    fn gemini(&mut self) {
        self.push("gemini --output-format stream-json --skip-trust --approval-mode");
        self.push(self.by_permission("default", "auto_edit", "yolo"));
        self.option("--include-directories", self.folder.clone());
    }

    fn opencode(&mut self) {
        self.push("opencode run --format json --title review-budget --print-logs --log-level ERROR");
        let permissions = self.by_permission(
            r#""edit":"deny","bash":"deny""#,
            r#""edit":"allow","bash":"deny""#,
            r#""edit":"allow","bash":"allow""#,
        );
        let folder = self.folder.as_ref().and_then(|folder| serde_json::to_string(&format!("{folder}/*")).ok());
        let outside =
            folder.map(|pattern| format!(r#","external_directory":{{{pattern}:"allow"}}"#)).unwrap_or_default();
        self.set("OPENCODE_PERMISSION", format!(r#"{{{permissions},"webfetch":"deny"{outside}}}"#));
    }
}
