//! Defaults for the settings, and the checks that run before anything is launched.

use std::collections::BTreeSet;

use crate::agents::{self, Format};
use crate::change::Exclusions;
use crate::error::{Result, refuse};
use crate::failure::WAIT_MS_DEFAULT;
use crate::history::detail::Route;
use crate::providers;
use crate::wit::{ErrorCode, Gate, GateSettings, Limits, OnTimeout, Provider, Role, Settings};

const TIMEOUT_MS_DEFAULT: u64 = 30 * 60 * 1000;
const STALL_MS_DEFAULT: u64 = 10 * 60 * 1000;
const LANES_MAX: usize = 8;

impl Limits {
    pub(crate) const NONE: Self = Self { timeout_ms: None, stall_ms: None, turns: None, tokens: None, cost_usd: None };

    pub(crate) fn check(self, subject: &str) -> Result<()> {
        if self.timeout_ms == Some(0) {
            refuse!(ConfigurationInvalid, "the timeout of {subject} is zero or off; give a long one, such as 24h");
        }
        Ok(())
    }

    pub(crate) fn or_defaults(self, format: Format) -> Self {
        // A provider that prints only at the end is silent while it works.
        let stall_ms = self.stall_ms.or(format.stream().map(|_| STALL_MS_DEFAULT)).filter(|ms| *ms > 0);
        Self { timeout_ms: self.timeout_ms.or(Some(TIMEOUT_MS_DEFAULT)), stall_ms, ..self }
    }
}

impl Settings {
    pub fn check_ready(self) -> Result<()> {
        let settings = self.in_lower_case();
        settings.check()?;
        settings.required_gates().iter().try_for_each(|gate| settings.primary_route(*gate, Role::Reviewer).map(drop))
    }

    /// The gates that must approve a change.
    pub(crate) fn required_gates(&self) -> &[Gate] {
        if self.gates.is_empty() { &[Gate::CodeReview] } else { &self.gates }
    }

    /// Providers' names ignore letter case.
    pub(crate) fn in_lower_case(mut self) -> Self {
        self.providers.iter_mut().for_each(|provider| provider.name.make_ascii_lowercase());
        for GateSettings { reviewer, corrector, secondary, adjudicator, .. } in &mut self.gate_settings {
            let names = secondary.iter_mut().chain([reviewer, corrector, adjudicator].into_iter().flatten());
            names.for_each(|name| name.make_ascii_lowercase());
        }
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        let mut names = BTreeSet::new();
        for provider in &self.providers {
            providers::check(provider)?;
            if !names.insert(&provider.name) {
                refuse!(
                    ConfigurationInvalid,
                    "two providers are named `{}`; letter case does not count",
                    provider.name
                );
            }
        }
        self.verify_limits().check("a verify command")?;
        if let Some(workspace) = &self.workspace {
            Exclusions::parse(&workspace.scope.exclude)?;
        }
        if self.base.is_some() && !self.is_versioned() {
            refuse!(ConfigurationInvalid, "a base can take effect only in a git repository with a commit");
        }
        if self.verify.iter().any(|command| command.trim().is_empty()) {
            refuse!(ConfigurationInvalid, "a verify command is empty, so it would check nothing");
        }
        if self.is_isolated() && !self.is_versioned() {
            refuse!(ConfigurationInvalid, "isolated runs need a git repository with a commit");
        }
        for settings in &self.gate_settings {
            let GateSettings { gate, reviewer, corrector, secondary, adjudicator, .. } = settings;
            for name in secondary.iter().chain([reviewer, corrector, adjudicator].into_iter().flatten()) {
                self.provider(name)?;
            }
            if secondary.len() > LANES_MAX || (1..secondary.len()).any(|at| secondary[..at].contains(&secondary[at])) {
                refuse!(
                    ConfigurationInvalid,
                    "the {gate} gate names a secondary reviewer twice, or more than {LANES_MAX}"
                );
            }
            if settings.on_timeout == Some(OnTimeout::SalvageIfDone) && self.verify.is_empty() {
                refuse!(
                    ConfigurationInvalid,
                    "the {gate} gate uses `salvage-if-done`, which needs at least one `verify` command"
                );
            }
            settings.limits.check(&format!("the {gate} gate"))?;
            if settings.salvage_after == Some(0) {
                refuse!(ConfigurationInvalid, "`salvage_after` of the {gate} gate must be at least 1");
            }
        }
        Ok(())
    }

    pub(crate) fn gate(&self, gate: Gate) -> GateSettings {
        self.gate_settings.iter().find(|settings| settings.gate == gate).cloned().unwrap_or(GateSettings {
            gate,
            reviewer: None,
            corrector: None,
            secondary: Vec::new(),
            adjudicator: None,
            limits: Limits::NONE,
            on_timeout: None,
            salvage_after: None,
        })
    }

    pub(crate) fn provider(&self, name: &str) -> Result<Provider> {
        let configured = self.providers.iter().find(|provider| provider.name == name).cloned();
        configured.or_else(|| providers::built_in(name)).ok_or_else(|| {
            let known: Vec<_> = self
                .providers
                .iter()
                .map(|provider| provider.name.as_str())
                .chain(agents::ALL.map(|agent| agent.name))
                .collect();
            ErrorCode::ConfigurationInvalid
                .because(format!("there is no provider `{name}`; there are {}", known.join(", ")))
        })
    }

    pub(crate) fn route(&self, name: &str) -> Result<Route> {
        Ok(Route { provider: name.to_owned(), model: self.provider(name)?.model })
    }

    /// The route of a gate's reviewer or corrector.
    pub(crate) fn primary_route(&self, gate: Gate, role: Role) -> Result<Route> {
        let GateSettings { reviewer, corrector, .. } = self.gate(gate);
        let can_correct = |name: &String| self.provider(name).is_ok_and(|provider| provider.format().is_agent());
        let named = if role == Role::Corrector { corrector.or(reviewer.filter(can_correct)) } else { reviewer };
        let installed = || agents::ALL.into_iter().map(|agent| agent.name.to_owned()).find(|name| self.is_usable(name));
        match named.or_else(installed) {
            Some(name) => self.route(&name),
            None => refuse!(NoAgent, "no {role} is configured for the {gate} gate, and no agent CLI is installed"),
        }
    }

    fn is_usable(&self, name: &String) -> bool {
        self.installed.contains(name)
            || self.providers.iter().any(|provider| provider.name == *name && !provider.command.is_empty())
    }

    pub(crate) fn verify_limits(&self) -> Limits {
        Limits { timeout_ms: self.verify_timeout_ms, ..Limits::NONE }.or_defaults(Format::ExitCode)
    }

    pub(crate) fn wait_ms_max(&self) -> u64 {
        self.max_wait_ms.unwrap_or(WAIT_MS_DEFAULT)
    }

    pub(crate) fn is_versioned(&self) -> bool {
        self.workspace.as_ref().is_some_and(|workspace| workspace.versioned)
    }

    pub(crate) fn is_isolated(&self) -> bool {
        self.workspace.as_ref().is_some_and(|workspace| workspace.isolation.is_some())
    }
}
