//! A provider, built in or the user's own, and the job that runs it.

use crate::agents::{self, Access, Agent, CommandLine, Format};
use crate::error::{Result, refuse};
use crate::history::detail::Route;
use crate::names::is_identifier;
use crate::prompt::{ATTACHMENT, Prompt};
use crate::wit::{Gate, Job, Limits, Provider, Role, Settings, Step};

pub fn built_in(name: &str) -> Option<Provider> {
    let provider = Provider {
        name: name.to_owned(),
        command: Vec::new(),
        args: Vec::new(),
        format: None,
        model: None,
        shell: false,
    };
    agents::named(name).map(|_| provider)
}

pub fn check(provider: &Provider) -> Result<()> {
    let name = &provider.name;
    if !is_identifier(name) {
        refuse!(ConfigurationInvalid, "`{name}` is not a provider's name: use letters, digits, `.`, `_` and `-`");
    }
    if let Some(Err(why)) = provider.format.as_deref().map(Format::named) {
        refuse!(ConfigurationInvalid, "for the provider `{name}`, {why}");
    }
    if provider.command.is_empty() && provider.agent().is_none() {
        refuse!(ConfigurationInvalid, "the provider `{name}` needs a `command`");
    }
    if !provider.command.is_empty() && provider.shell {
        refuse!(ConfigurationInvalid, "`shell` has no effect on `{name}`, which has a `command` of its own");
    }
    Ok(())
}

impl Provider {
    pub(crate) fn format(&self) -> Format {
        let named = self.format.as_deref().and_then(|name| Format::named(name).ok());
        named.or_else(|| agents::named(&self.name).map(Format::Stream)).unwrap_or(Format::Text)
    }

    /// The CLI whose command line we write. `None` if the user gave a command.
    pub(crate) fn agent(&self) -> Option<&'static Agent> {
        match self.format() {
            Format::Stream(agent) if self.command.is_empty() => Some(agent),
            _ => None,
        }
    }

    /// Whether its reviewer cannot edit. The user's arguments could undo that.
    pub(crate) fn is_read_only(&self) -> bool {
        self.args.is_empty() && self.agent().is_some_and(|agent| agent.is_read_only)
    }
}

/// Who runs, and for what.
pub struct JobSpec<'a> {
    pub token: String,
    pub role: Role,
    pub route: &'a Route,
    pub place: Option<(Gate, Step)>,
    pub ordinal: u8,
    pub limits: Limits,
    pub prompt: Prompt,
    pub tree: Option<&'a str>,
    /// The text of the CLI's `base_settings`.
    pub base_settings: Option<String>,
}

pub fn job(settings: &Settings, provider: &Provider, order: JobSpec) -> Job {
    let JobSpec { token, role, route, place, ordinal, limits, prompt, tree, base_settings } = order;
    let workspace = settings.workspace.as_ref();
    let wrapper = workspace.and_then(|workspace| workspace.isolation.as_ref()).filter(|_| tree.is_some());
    let mut line = CommandLine {
        role,
        access: match (role.edits(), provider.shell) {
            (false, _) => Access::Read,
            (true, false) => Access::Edit,
            (true, true) => Access::Shell,
        },
        limits,
        root: match workspace {
            Some(workspace) if wrapper.is_some() => format!("{}/{token}", workspace.sandboxes),
            _ => workspace.map_or_else(String::new, |workspace| workspace.root.clone()),
        },
        own_folder: format!("{}/{token}", workspace.map_or("", |workspace| &workspace.exchange)),
        shown_folder: None,
        base_settings,
        prompt: prompt.text,
        words: wrapper.into_iter().flatten().chain(&provider.command).cloned().collect(),
        environment: Vec::new(),
        files: Vec::new(),
    };
    if let Some(attachment) = prompt.attachment {
        let path = line.file(ATTACHMENT, attachment);
        line.shown_folder = path.rsplit_once('/').map(|(folder, _)| folder.to_owned());
    }
    line.set("REVIEW_BUDGET_ROLE", role);
    line.set("REVIEW_BUDGET_ORDINAL", ordinal);
    line.set("REVIEW_BUDGET_ATTEMPT", &token);
    if let Some((gate, step)) = place {
        line.set("REVIEW_BUDGET_GATE", gate);
        line.set("REVIEW_BUDGET_STEP", step);
    }
    if let Some(agent) = provider.agent() {
        (agent.command_line)(&mut line);
        line.option_if_set("--model", route.model.as_ref());
    } else if let Some(model) = &route.model {
        line.set("REVIEW_BUDGET_MODEL", model);
    }
    let last_arguments = provider.agent().into_iter().flat_map(|agent| agent.last_arguments);
    line.words.extend(provider.args.iter().cloned().chain(last_arguments.map(|word| word.to_string())));
    Job {
        token,
        role,
        provider: provider.name.clone(),
        gate: place.map(|(gate, _)| gate),
        step: place.map(|(_, step)| step),
        command: line.words,
        environment: line.environment,
        prompt: line.prompt,
        files: line.files,
        format: provider.format().name().to_owned(),
        limits: limits.or_defaults(provider.format()),
        fixed_model: route.model.is_some(),
        sandbox: wrapper.and(tree).map(str::to_owned),
    }
}
