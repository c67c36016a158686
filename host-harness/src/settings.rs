//! The configuration and the layout, in the component's terms.

use crate::archive::Archive;
use crate::config::{Mode, Period};
use crate::error::Result;
use crate::harness::Harness;
use crate::layout::{OWN_FOLDER, resolved};
use crate::wit::{Gate, Scope, Settings, Workspace};
use crate::words::Word;

impl Harness {
    /// Whether a run could start with this configuration and the agents that are installed.
    pub fn check_settings(&self) -> Result<()> {
        Ok(self.policy.check_settings(&self.settings(true)?)??)
    }

    pub(crate) fn settings(&self, may_launch: bool) -> Result<Settings> {
        let config = &self.config;
        let spec = self
            .options
            .spec
            .as_ref()
            .map(|spec| self.options.folder.join(spec))
            .or_else(|| Some(self.tree().join(config.spec.as_ref()?)));
        let built_in = if may_launch { self.policy.built_in_providers()? } else { Vec::new() };
        let verify_timeout_ms = config.verify_timeout.map(Period::millis);
        Ok(Settings {
            gates: config.gates.iter().map(|gate| gate.0).collect(),
            gate_settings: Gate::CHOICES.iter().map(|gate| config.gate_settings(*gate)).collect(),
            providers: config.providers(),
            installed: built_in.into_iter().filter(|name| which::which(name).is_ok()).collect(),
            verify: config.verify.clone(),
            verify_timeout_ms,
            max_wait_ms: config.max_wait.map(Period::millis),
            spec: spec.map(|path| self.relative(&resolved(&path))),
            base: self.options.base.clone(),
            workspace: Some(Workspace {
                root: self.tree().to_string_lossy().into(),
                versioned: self.repository_with_commit().is_ok(),
                scope: self.scope(),
                ledger: self.relative(&self.ledger_path()),
                exchange: self.work_folder().join("exchange").to_string_lossy().into(),
                isolation: (config.mode() == Mode::HardenedPipeline).then(|| config.wrapper.clone()),
            }),
        })
    }

    pub(crate) fn scope(&self) -> Scope {
        let archive = self.archive().folder;
        let archive =
            archive.strip_prefix(&self.project.root).map_or(archive.clone(), |inside| self.tree().join(inside));
        // A folder that the user chose for the archive may hold other things as well.
        let archive = if self.config.archive.is_some() && !archive.is_file() {
            Archive::PARTS.map(|part| archive.join(part)).into()
        } else {
            vec![archive]
        };
        let own_folder = self.tree().join(OWN_FOLDER);
        let ignore_file = if own_folder.is_file() { own_folder } else { own_folder.join(".gitignore") };
        let own = [ignore_file, self.ledger_path(), self.state.clone(), self.work_folder()];
        let reserved = own.iter().chain(&archive).map(|path| self.relative(path)).filter(|path| !path.starts_with('/'));
        Scope { exclude: self.config.exclude.clone(), reserved: reserved.collect(), byproducts: Vec::new() }
    }
}
