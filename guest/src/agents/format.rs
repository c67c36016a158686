//! The kinds of output that can be read.

use super::{ALL, Agent};
use crate::stream::Stream;

#[derive(Clone, Copy)]
pub enum Format {
    /// The JSON events of an agent CLI.
    Stream(&'static Agent),
    Text,
    Sarif,
    ExitCode,
}

pub fn formats() -> Vec<String> {
    Format::all().map(|format| format.name().to_owned()).collect()
}

impl Format {
    fn all() -> impl Iterator<Item = Self> {
        ALL.into_iter().map(Self::Stream).chain([Self::Text, Self::Sarif, Self::ExitCode])
    }

    /// Takes any letter case, and `_` for `-`.
    pub fn named(name: &str) -> Result<Self, String> {
        let wanted = name.trim().to_ascii_lowercase().replace('_', "-");
        let found = Self::all().find(|format| format.name() == wanted);
        found.ok_or_else(|| format!("there is no format `{name}`; there are {}", formats().join(", ")))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Stream(agent) => agent.name,
            Self::Text => "text",
            Self::Sarif => "sarif",
            Self::ExitCode => "exit-code",
        }
    }

    pub fn stream(self) -> Option<&'static Stream> {
        match self {
            Self::Stream(agent) => Some(&agent.stream),
            Self::Text | Self::Sarif | Self::ExitCode => None,
        }
    }

    /// Whether a model is behind it, and not a linter or a test suite.
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Stream(_) | Self::Text)
    }
}
