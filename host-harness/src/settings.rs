//! The configuration and the layout, in the component's terms.

use std::path::PathBuf;

use crate::archive::Archive;
use crate::config::{self, Mode, Period};
use crate::error::Result;
use crate::harness::Harness;
use crate::layout::{OWN_FOLDER, resolved};
use crate::wit::{Configuration, Gate, Scope, Settings, Workspace};
use crate::words::Word;

impl Harness {
    /// Whether a run could start with this configuration and the agents that are installed.
    pub fn check_settings(&self) -> Result<()> {
        Ok(self.policy.check_settings(&self.settings(true)?)??)
    }

    pub(crate) fn settings(&self, may_launch: bool) -> Result<Settings> {
        let config = &self.config;
        let named = [&config.spec, &config.ledger, &config.archive].into_iter().flatten();
        named.map(|path| self.tree().join(path)).try_for_each(|path| self.refuse_foreign_link(&path))?;
        let in_tree = |path: PathBuf| self.relative(&resolved(&path));
        let built_in = if may_launch { self.policy.built_in_agents()? } else { Vec::new() };
        let verify_timeout_ms = config.verify_timeout.map(Period::millis);
        Ok(Settings {
            gates: config.gates.iter().map(|gate| gate.0).collect(),
            gate_settings: Gate::CHOICES.iter().map(|gate| config.gate_settings(*gate)).collect(),
            providers: config.providers(),
            installed: built_in.into_iter().map(|agent| agent.name).filter(|name| which::which(name).is_ok()).collect(),
            verify: config.verify.clone(),
            verify_timeout_ms,
            max_wait_ms: config.max_wait.map(Period::millis),
            spec: self.options.spec.as_ref().map(|spec| in_tree(self.options.folder.join(spec))),
            default_spec: config.spec.as_ref().map(|spec| in_tree(self.tree().join(spec))),
            base_branch: config.base.clone(),
            base: self.options.base.clone(),
            workspace: Some(Workspace {
                root: self.tree().to_string_lossy().into(),
                versioned: self.repository_with_commit().is_ok(),
                scope: self.scope(),
                configuration: Configuration {
                    paths: self.inside_tree(&self.config_file.deciding_paths),
                    borrowed: self.config_file.is_borrowed.then(|| config::FILE_NAME.to_owned()),
                    digest: self.config_file.digest(),
                    agreed: self.config_file.agreement(&self.state_for("agreed")).exists(),
                },
                ledger: self.relative(&self.ledger_path()),
                exchange: self.work_folder().join("exchange").to_string_lossy().into(),
                sandboxes: resolved(&self.work_folder().join("worktrees")).to_string_lossy().into(),
                isolation: (config.mode() == Mode::HardenedPipeline).then(|| config.wrapper.clone()),
            }),
        })
    }

    pub(crate) fn scope(&self) -> Scope {
        let archive = self.archive().folder;
        let archive =
            archive.strip_prefix(&self.project.root).map_or(archive.clone(), |inside| self.tree().join(inside));
        // Any folder but our own may hold other things as well.
        let archive = if !archive.starts_with(self.tree().join(OWN_FOLDER)) && !archive.is_file() {
            Archive::PARTS.map(|part| archive.join(part)).into()
        } else {
            vec![archive]
        };
        let own_folder = self.tree().join(OWN_FOLDER);
        let ignore_file = if own_folder.is_file() { own_folder } else { own_folder.join(".gitignore") };
        let own = [ignore_file, self.ledger_path(), self.state.clone(), self.work_folder()];
        Scope {
            exclude: self.config.exclude.clone(),
            reserved: self.inside_tree(&own),
            archive: self.inside_tree(&archive),
            byproducts: Vec::new(),
        }
    }

    fn inside_tree(&self, paths: &[PathBuf]) -> Vec<String> {
        paths.iter().map(|path| self.relative(path)).filter(|path| !path.starts_with('/')).collect()
    }
}
