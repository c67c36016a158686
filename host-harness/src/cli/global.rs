//! The options that every command takes, and the project that they lead to.

use std::path::PathBuf;

use clap::Args;
use review_budget::{Harness, Options, Selected, Work};

use crate::args::Target;
use crate::problem::Problem;
use crate::terminal;

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// Use this file in place of .review-budget.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Keep the state here [env: REVIEW_BUDGET_STATE_DIR]
    #[arg(long, global = true, value_name = "DIR")]
    pub state_dir: Option<PathBuf>,
    /// Keep the histories in a postgres:// database, or in `files` [env: REVIEW_BUDGET_STORE]
    #[arg(long, global = true, value_name = "URL")]
    pub store: Option<String>,
    /// Take the project's root from this record of the registry, in `project-pipeline` mode
    #[arg(long, global = true, value_name = "ID", hide_short_help = true)]
    pub project_id: Option<String>,
    /// Print one JSON object; progress goes to standard error
    #[arg(long, global = true)]
    pub json: bool,
    /// Log each git command, process and write of the history to standard error
    #[arg(long, global = true)]
    pub verbose: bool,
}

impl Global {
    pub fn options(&self) -> Options {
        let from_env = Options::from_env();
        Options {
            folder: self.folder.clone().unwrap_or(from_env.folder.clone()),
            config: self.config.clone(),
            state_folder: self.state_dir.as_ref().map(|folder| self.path(folder)).or(from_env.state_folder.clone()),
            store: self.store.clone().or(from_env.store.clone()),
            project_id: self.project_id.clone(),
            supervisor: own_path(),
            ..from_env
        }
    }

    pub fn harness(&self) -> Result<Harness, Problem> {
        Ok(Harness::new(self.options())?)
    }

    pub fn options_for(&self, target: &Target) -> Result<Options, Problem> {
        let selected = match &target.owed {
            Some(id) => {
                Some(Selected { work: Work::Owed(self.harness()?.backlog().owed_change(id)?), paths: Vec::new() })
            }
            None => target.selected(),
        };
        Ok(Options { selected, ..self.options() })
    }

    /// A command line to show, with the options that lead to this project and state.
    pub fn command(&self, words: &str) -> String {
        format!("`{}`", self.command_line(words))
    }

    pub fn command_line(&self, words: &str) -> String {
        let paths = [("-C", &self.folder), ("--config", &self.config), ("--state-dir", &self.state_dir)].into_iter();
        let paths = paths.filter_map(|(flag, path)| Some(format!("{flag} {}", terminal::quoted(path.as_ref()?))));
        let options: String = paths.chain(self.budget_options()).map(|option| option + " ").collect();
        format!("review-budget {options}{words}")
    }

    /// Reads no configuration and opens no store, for commands that must work when those are broken.
    pub fn unconfigured_harness(&self) -> Result<Harness, Problem> {
        Ok(Harness::new(Options { config: Some("/dev/null".into()), store: None, ..self.options() })?)
    }

    /// The options that choose a budget, other than paths, for a command that is printed or saved.
    /// The store's password is left out.
    pub fn budget_options(&self) -> impl Iterator<Item = String> {
        let address = self.store.as_ref().and_then(|store| review_budget::Address::parse(store).ok());
        let store = address.map(|address| address.map_or("files".to_owned(), |address| address.to_string()));
        [("--store", store), ("--project-id", self.project_id.clone())]
            .into_iter()
            .filter_map(|(flag, value)| Some(format!("{flag} {}", terminal::quoted(value?))))
    }

    /// A path from the command line, which `-C` applies to.
    pub fn path(&self, path: &std::path::Path) -> PathBuf {
        self.folder.as_ref().map_or_else(|| path.to_owned(), |folder| folder.join(path))
    }
}

/// Canonical, since macOS gives the link that we were started through.
pub fn own_path() -> PathBuf {
    std::env::current_exe().and_then(std::fs::canonicalize).unwrap_or_else(|_| PathBuf::from("review-budget"))
}
