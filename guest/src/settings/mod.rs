//! The settings, with their defaults filled in. Once parsed, they are valid.

mod gate;
mod keys;
mod provider;

use std::rc::Rc;

use strum::VariantArray;

pub use self::gate::GateSettings;
use self::keys::Keys;
pub use self::keys::OnTimeout;
pub use self::provider::{Program, Provider, Providers};
use crate::agents::Format;
use crate::change::Exclusions;
use crate::error::{Result, refuse};
use crate::failure::WAIT_MS_DEFAULT;
use crate::wit::{self, Gate, Limits, Role, Workspace};

const TIMEOUT_MS_DEFAULT: u64 = 30 * 60 * 1000;
const STALL_MS_DEFAULT: u64 = 10 * 60 * 1000;

pub struct Settings {
    /// As configured. See [`Self::required_gates`].
    pub gates: Vec<Gate>,
    pub providers: Providers,
    pub verify: Vec<String>,
    pub verify_limits: Limits,
    pub wait_ms_max: u64,
    /// What the caller asks for.
    pub spec: Option<String>,
    pub base: Option<String>,
    /// What the configuration says.
    pub default_spec: Option<String>,
    pub base_branch: Option<String>,
    pub selection: Option<wit::Selection>,
    pub follows: Option<wit::Followed>,
    pub workspace: Option<Workspace>,
    /// In the order of the gates.
    gate_settings: Vec<Rc<GateSettings>>,
}

/// Whether a run could start.
pub fn check_settings(given: wit::Settings) -> Result<()> {
    let settings = Settings::for_launching(given)?;
    settings.required_gates().iter().try_for_each(|gate| settings.gate(*gate).primary(Role::Reviewer).map(drop))
}

impl Settings {
    pub fn for_launching(mut given: wit::Settings) -> Result<Self> {
        let keys = Keys::read(std::mem::take(&mut given.configured))?;
        let settings = Self::parse(keys, given)?;
        settings.check_workspace()?;
        Ok(settings)
    }

    /// Checks nothing that says what to launch, so that a mistake there hides no plan's status.
    pub fn for_reading(mut given: wit::Settings) -> Result<Self> {
        let Keys { gates, base, spec, verify, .. } = Keys::read(std::mem::take(&mut given.configured))?;
        Ok(Self { verify, ..Self::parse(Keys { gates, base, spec, ..Keys::default() }, given)? })
    }

    fn parse(mut keys: Keys, given: wit::Settings) -> Result<Self> {
        let providers = Providers::parse(keys.provider)?;
        let verify_limits = Limits { timeout_ms: keys.verify_timeout.map(|period| period.ms), ..Limits::NONE };
        verify_limits.check("a verify command")?;
        if keys.verify.iter().any(|command| command.trim().is_empty()) {
            refuse!(ConfigurationInvalid, "a verify command is empty, so it would check nothing");
        }
        let mut gate_settings = Vec::new();
        for &gate in Gate::VARIANTS {
            let own_keys = keys.gate.remove(&gate).unwrap_or_default();
            if own_keys.on_timeout == OnTimeout::SalvageIfDone && keys.verify.is_empty() {
                refuse!(
                    ConfigurationInvalid,
                    "the {gate} gate uses `salvage-if-done`, which needs at least one `verify` command"
                );
            }
            gate_settings.push(GateSettings::parse(gate, own_keys, &providers, &given.installed)?.into());
        }
        Ok(Self {
            gates: keys.gates,
            providers,
            verify: keys.verify,
            verify_limits,
            wait_ms_max: keys.max_wait.map_or(WAIT_MS_DEFAULT, |period| period.ms),
            spec: given.spec,
            base: given.base,
            default_spec: keys.spec,
            base_branch: keys.base,
            selection: given.selection,
            follows: given.follows,
            workspace: given.workspace,
            gate_settings,
        })
    }

    fn check_workspace(&self) -> Result<()> {
        if let Some(workspace) = &self.workspace {
            Exclusions::parse(&workspace.scope.exclude)?;
        }
        if (self.base.is_some() || self.selection.is_some()) && !self.is_versioned() {
            refuse!(ConfigurationInvalid, "a base can take effect only in a git repository with a commit");
        }
        if self.is_isolated() && !self.is_versioned() {
            refuse!(ConfigurationInvalid, "isolated runs need a git repository with a commit");
        }
        Ok(())
    }

    /// The gates that must approve a change.
    pub fn required_gates(&self) -> &[Gate] {
        if self.gates.is_empty() { &[Gate::CodeReview] } else { &self.gates }
    }

    pub fn gate(&self, gate: Gate) -> Rc<GateSettings> {
        Rc::clone(&self.gate_settings[gate as usize])
    }

    /// Puts these providers in the place of the configured ones, at every gate.
    pub fn choose(&mut self, reviewer: Option<&str>, corrector: Option<&str>) -> Result<()> {
        let [reviewer, corrector] =
            [reviewer, corrector].map(|name| name.map(|name| self.providers.named(name)).transpose());
        let (reviewer, corrector) = (reviewer?, corrector?);
        self.gate_settings.iter_mut().for_each(|gate| Rc::make_mut(gate).choose(reviewer.clone(), corrector.clone()));
        Ok(())
    }

    /// Where verify commands run. Empty is the root.
    pub fn verify_folder(&self) -> &str {
        self.workspace.as_ref().map_or("", |workspace| &workspace.configuration.folder)
    }

    /// A verify command as it must be typed at the root.
    pub fn as_typed_at_root(&self, command: &str) -> String {
        match self.verify_folder() {
            "" => command.to_owned(),
            folder if folder.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) => {
                format!("cd ./{folder} && {command}")
            }
            folder => format!("cd './{}' && {command}", folder.replace('\'', r"'\''")),
        }
    }

    /// The commands that a gate's work is held to. The critic's is a document.
    pub fn verify_at(&self, gate: Gate) -> &[String] {
        if gate == Gate::Critic { &[] } else { &self.verify }
    }

    pub fn is_versioned(&self) -> bool {
        self.workspace.as_ref().is_some_and(|workspace| workspace.versioned)
    }

    pub fn is_disposable(&self) -> bool {
        self.workspace.as_ref().is_some_and(|workspace| workspace.disposable)
    }

    pub fn is_isolated(&self) -> bool {
        self.workspace.as_ref().is_some_and(|workspace| workspace.isolation.is_some())
    }
}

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
