//! The agent CLIs that are built in. All that is known of one is in its own file.
//!
//! A reviewer gets tools that only read, and a corrector the least that lets it edit and run the verify
//! commands. Neither runs or attaches anything else that the branch supplies. Each CLI's own retries,
//! model switching and hooks are held back where it has a way to do so.

mod claude;
mod codex;
mod command_line;
mod copilot;
mod format;
mod gemini;
mod opencode;
mod pi;
mod qwen;
mod shell;

pub use self::command_line::{Access, CommandLine};
pub use self::format::{Format, formats};
use crate::change::{Exclusions, FilePath, Version};
use crate::stream::Stream;
use crate::wit::{self, FileMode};

/// In the order in which they are chosen when nothing is configured.
pub static ALL: [&Agent; 7] =
    [&claude::AGENT, &codex::AGENT, &pi::AGENT, &gemini::AGENT, &opencode::AGENT, &copilot::AGENT, &qwen::AGENT];

pub struct Agent {
    /// Of the program, the provider and the format.
    pub name: &'static str,
    /// The oldest version that is known to work, and the one that the tests run.
    pub oldest: &'static str,
    pub tested: &'static str,
    pub command_line: fn(&mut CommandLine),
    /// Passes a provider's `effort` on, if the CLI has a way.
    pub set_effort: Option<fn(&mut CommandLine, &str)>,
    /// The arguments that must follow the user's own.
    pub last_arguments: &'static [&'static str],
    /// A file of the project whose text, as the base has it, `command_line` needs.
    pub base_settings: Option<&'static str>,
    /// Patterns, in lower case, for the files that make it run or attach something whatever its
    /// command line says, and for those that do so if they are symbolic links.
    pub unsafe_files: &'static [&'static str],
    pub unsafe_links: &'static [&'static str],
    /// A test of the real CLI shows that its reviewer cannot write, so it needs no write fence.
    pub is_read_only: bool,
    /// Its events say what a run cost, and not only its tokens.
    pub reports_cost: bool,
    pub stream: Stream,
    /// How much of a Stop hook's reason reaches the model, if it has such a hook.
    pub stop_reason_bytes: Option<usize>,
}

pub fn named(name: &str) -> Option<&'static Agent> {
    ALL.into_iter().find(|agent| agent.name == name)
}

pub fn built_in() -> Vec<wit::Agent> {
    let view = |agent: &Agent| wit::Agent {
        name: agent.name.into(),
        oldest: agent.oldest.into(),
        tested: agent.tested.into(),
    };
    ALL.map(view).into()
}

pub fn is_too_old(name: &str, version: &str) -> bool {
    let numbers = |version: &str| version.split(['.', '-']).map_while(|part| part.parse().ok()).collect::<Vec<u64>>();
    named(name).is_some_and(|agent| numbers(version) < numbers(agent.oldest))
}

impl Agent {
    /// Those of these files that no switch keeps it from obeying.
    pub fn unsafe_among<'a>(&self, files: impl Iterator<Item = &'a Version>) -> Vec<String> {
        let parsed = |patterns: &[&str]| Exclusions::parse(patterns).unwrap_or_default();
        let (unsafe_files, unsafe_links) = (parsed(self.unsafe_files), parsed(self.unsafe_links));
        let is_unsafe = |file: &&Version| {
            // Some file systems take another letter case for the same name.
            let name = file.path.name().to_lowercase();
            let path = FilePath::from(name.clone().into_bytes());
            // A link or a submodule can stand in for any folder on the way to such a file.
            let is_on_the_way =
                || self.unsafe_files.iter().any(|it| format!("{it}/").starts_with(&format!("/{name}/")));
            unsafe_files.cover(&path)
                || (file.mode == FileMode::Link && unsafe_links.cover(&path))
                || (matches!(file.mode, FileMode::Link | FileMode::Submodule) && is_on_the_way())
        };
        files.filter(is_unsafe).map(|file| file.path.name()).collect()
    }
}
