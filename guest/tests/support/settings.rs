//! Settings as a test likes to edit them, and their spelling as keys.

use review_budget_guest::wit::{self, Error, Gate, Limits, Setting, SettingValue, Workspace};

#[derive(Clone)]
pub struct Provider {
    pub name: String,
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub format: Option<String>,
    pub model: Option<String>,
    pub shell: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum OnTimeout {
    Retry,
    SalvageIfDone,
    Defer,
}

#[derive(Clone)]
pub struct GateSettings {
    pub gate: Gate,
    pub reviewer: Option<String>,
    pub corrector: Option<String>,
    pub secondary: Vec<String>,
    pub adjudicator: Option<String>,
    pub limits: Limits,
    pub on_timeout: Option<OnTimeout>,
    pub salvage_after: Option<u32>,
}

#[derive(Clone)]
pub struct Settings {
    pub gates: Vec<Gate>,
    pub gate_settings: Vec<GateSettings>,
    pub providers: Vec<Provider>,
    pub installed: Vec<String>,
    pub verify: Vec<String>,
    pub verify_timeout_ms: Option<u64>,
    pub max_wait_ms: Option<u64>,
    pub spec: Option<String>,
    pub base: Option<String>,
    pub default_spec: Option<String>,
    pub base_branch: Option<String>,
    pub workspace: Option<Workspace>,
    /// Any other keys.
    pub more: Vec<Setting>,
}

pub fn setting(key: &str, value: SettingValue) -> Setting {
    Setting { key: key.split('/').map(str::to_owned).collect(), value }
}

impl Settings {
    pub fn check_ready(&self) -> Result<(), Error> {
        review_budget_guest::check_settings(self.given())
    }

    pub fn given(&self) -> wit::Settings {
        use SettingValue::*;
        let text = |text: &Option<String>| text.clone().map(Text);
        let texts = |texts: &[String]| Some(Texts(texts.to_vec()));
        let period = |ms: Option<u64>| ms.map(|ms| Text(format!("{ms}ms")));
        let mut configured = self.more.clone();
        let mut add = |table: &str, keys: Vec<(&str, Option<SettingValue>)>| {
            configured
                .extend(keys.into_iter().filter_map(|(key, value)| Some(setting(&format!("{table}{key}"), value?))));
        };
        let keys = vec![
            ("gates", Some(Texts(self.gates.iter().map(Gate::to_string).collect()))),
            ("verify", texts(&self.verify)),
            ("verify_timeout", period(self.verify_timeout_ms)),
            ("max_wait", period(self.max_wait_ms)),
            ("spec", text(&self.default_spec)),
            ("base", text(&self.base_branch)),
        ];
        add("", keys);
        for provider in &self.providers {
            let keys = vec![
                ("command", texts(&provider.command)),
                ("args", texts(&provider.args)),
                ("format", text(&provider.format)),
                ("model", text(&provider.model)),
                ("shell", Some(Flag(provider.shell))),
            ];
            add(&format!("provider/{}/", provider.name), keys);
        }
        for gate in &self.gate_settings {
            let keys = vec![
                ("reviewer", text(&gate.reviewer)),
                ("corrector", text(&gate.corrector)),
                ("secondary", texts(&gate.secondary)),
                ("adjudicator", text(&gate.adjudicator)),
                ("timeout", period(gate.limits.timeout_ms)),
                ("stall", period(gate.limits.stall_ms)),
                ("max_turns", gate.limits.turns.map(|turns| Number(turns.into()))),
                ("max_tokens", gate.limits.tokens.map(|tokens| Number(tokens as f64))),
                ("max_cost", gate.limits.cost_usd.map(Number)),
                ("on_timeout", gate.on_timeout.map(|policy| Text(policy.to_string()))),
                ("salvage_after", gate.salvage_after.map(|count| Number(count.into()))),
            ];
            add(&format!("gate/{}/", gate.gate), keys);
        }
        let Self { installed, spec, base, workspace, .. } = self.clone();
        wit::Settings { configured, installed, spec, base, selection: None, follows: None, workspace }
    }
}
