//! A provider, built in or the user's own.

use std::rc::Rc;

use super::keys::ProviderKeys;
use crate::agents::{self, Agent, Format};
use crate::error::{Result, refuse};
use crate::history::detail::Route;
use crate::names::is_identifier;
use crate::text::sha256;
use crate::wit::ErrorCode;

pub enum Program {
    /// We write its command line. With `shell`, its corrector may run any command.
    BuiltIn {
        agent: &'static Agent,
        shell: bool,
    },
    Command(Vec<String>),
}

pub struct Provider {
    /// In lower case.
    pub name: String,
    pub program: Program,
    pub args: Vec<String>,
    pub format: Format,
    pub model: Option<String>,
    /// How hard its model thinks, in its CLI's own word.
    pub effort: Option<String>,
}

impl Provider {
    fn parse(name: &str, keys: ProviderKeys) -> Result<Self> {
        let (name, ProviderKeys { command, args, format, model, effort, shell }) = (name.to_ascii_lowercase(), keys);
        if !is_identifier(&name) {
            refuse!(ConfigurationInvalid, "`{name}` is not a provider's name: use letters, digits, `.`, `_` and `-`");
        }
        let format = match format.as_deref().map(Format::named) {
            Some(Ok(format)) => format,
            Some(Err(why)) => refuse!(ConfigurationInvalid, "for the provider `{name}`, {why}"),
            None => agents::named(&name).map_or(Format::Text, Format::Stream),
        };
        let program = match format {
            Format::Stream(agent) if command.is_empty() => Program::BuiltIn { agent, shell },
            _ if command.is_empty() => refuse!(ConfigurationInvalid, "the provider `{name}` needs a `command`"),
            _ if shell => {
                refuse!(ConfigurationInvalid, "`shell` has no effect on `{name}`, which has a `command` of its own")
            }
            _ => Program::Command(command),
        };
        match (&program, &effort) {
            (_, Some(word)) if !is_identifier(word) => {
                refuse!(ConfigurationInvalid, "the `effort` of `{name}` must be one word, such as `low` or `high`")
            }
            (Program::BuiltIn { agent, .. }, Some(_)) if agent.set_effort.is_none() => {
                refuse!(
                    ConfigurationInvalid,
                    "`effort` has no effect on `{name}`, since {} has no such option",
                    agent.name
                )
            }
            _ => Ok(Self { name, program, args, format, model, effort }),
        }
    }

    /// A line for the shell, judged by its exit code. It runs in this folder of the tree.
    pub fn shell_command(name: &str, folder: &str, line: &str) -> Self {
        let words: &[_] = if folder.is_empty() {
            &["sh", "-c", line]
        } else {
            &["sh", "-c", r#"cd "./$0" && exec sh -c "$1""#, folder, line]
        };
        let program = Program::Command(words.iter().map(|word| word.to_string()).collect());
        Self { name: name.to_owned(), program, args: Vec::new(), format: Format::ExitCode, model: None, effort: None }
    }

    /// The CLI whose command line we write.
    pub fn agent(&self) -> Option<&'static Agent> {
        match self.program {
            Program::BuiltIn { agent, .. } => Some(agent),
            Program::Command(_) => None,
        }
    }

    /// The user's own command line, if any.
    pub fn command(&self) -> &[String] {
        match &self.program {
            Program::BuiltIn { .. } => &[],
            Program::Command(command) => command,
        }
    }

    /// Whether its reviewer cannot edit. The user's arguments could undo that.
    pub fn is_read_only(&self) -> bool {
        self.args.is_empty() && self.agent().is_some_and(|agent| agent.is_read_only)
    }

    /// Linters and test suites cost nothing, so they have nothing to report.
    pub fn hides_its_cost(&self) -> bool {
        self.format.is_agent() && !matches!(self.format, Format::Stream(agent) if agent.reports_cost)
    }

    /// Two projects may give one name to different commands, and a quota may be one model's.
    pub fn limit_key(&self) -> String {
        let words: Vec<_> = self.command().iter().chain(&self.args).chain(&self.model).map(String::as_str).collect();
        format!("{}-{:.12}", self.name, sha256(words.join("\0")))
    }

    pub fn route(&self) -> Route {
        Route { provider: self.name.clone(), model: self.model.clone() }
    }
}

/// The configured ones, then those that are built in.
#[derive(Default)]
pub struct Providers(Vec<Rc<Provider>>);

impl Providers {
    pub(super) fn parse(configured: impl IntoIterator<Item = (String, ProviderKeys)>) -> Result<Self> {
        let mut providers = Self::default();
        for (name, keys) in configured {
            let provider = Provider::parse(&name, keys)?;
            if providers.find(&provider.name).is_some() {
                refuse!(
                    ConfigurationInvalid,
                    "two providers are named `{}`; letter case does not count",
                    provider.name
                );
            }
            providers.0.push(provider.into());
        }
        for agent in agents::ALL {
            if providers.find(agent.name).is_none() {
                providers.0.push(Provider::parse(agent.name, ProviderKeys::default())?.into());
            }
        }
        Ok(providers)
    }

    fn find(&self, name: &str) -> Option<&Rc<Provider>> {
        self.0.iter().find(|provider| provider.name.eq_ignore_ascii_case(name))
    }

    pub fn named(&self, name: &str) -> Result<Rc<Provider>> {
        self.find(name).cloned().ok_or_else(|| {
            let known: Vec<_> = self.0.iter().map(|provider| provider.name.as_str()).collect();
            let (name, known) = (name.to_ascii_lowercase(), known.join(", "));
            ErrorCode::ConfigurationInvalid.because(format!("there is no provider `{name}`; there are {known}"))
        })
    }

    /// The first agent CLI that is installed, or that the user gave a command for.
    pub(super) fn first_usable(&self, installed: &[String]) -> Option<Rc<Provider>> {
        let is_usable = |provider: &&Rc<Provider>| installed.contains(&provider.name) || provider.agent().is_none();
        agents::ALL.iter().filter_map(|agent| self.find(agent.name)).find(is_usable).cloned()
    }
}
