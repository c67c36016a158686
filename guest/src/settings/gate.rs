//! Who works at one gate, and within which limits.

use std::rc::Rc;

use strum::VariantArray;

use super::keys::{GateKeys, OnTimeout};
use super::provider::{Provider, Providers};
use crate::error::{Result, refuse};
use crate::wit::{Gate, Limits, Role, Severity};

const LANES_MAX: usize = 8;
/// About 40,000 tokens. Models find less in a longer diff.
const PART_BYTES_DEFAULT: u64 = 150_000;
const PART_BYTES_MIN: u64 = 1000;
const PARTS_AT_ONCE_DEFAULT: u32 = 4;

#[derive(Clone)]
pub struct GateSettings {
    gate: Gate,
    reviewers: Vec<Rc<Provider>>,
    correctors: Vec<Rc<Provider>>,
    /// It takes a role for which none is named.
    first_usable: Option<Rc<Provider>>,
    pub secondary: Vec<Rc<Provider>>,
    pub adjudicator: Option<Rc<Provider>>,
    pub limits: Limits,
    pub on_timeout: OnTimeout,
    pub salvage_after: u32,
    pub block_at: Severity,
    pub part_bytes_max: usize,
    pub parts_at_once: usize,
}

impl GateSettings {
    pub(super) fn parse(gate: Gate, keys: GateKeys, providers: &Providers, installed: &[String]) -> Result<Self> {
        let named = |names: &[String]| names.iter().map(|name| providers.named(name)).collect::<Result<Vec<_>>>();
        let (secondary, reviewers, correctors) =
            (named(&keys.secondary)?, named(&keys.reviewer)?, named(&keys.corrector)?);
        let adjudicator = named(keys.adjudicator.as_slice())?.pop();

        let is_repeated = |at: usize| secondary[..at].iter().any(|earlier| Rc::ptr_eq(earlier, &secondary[at]));
        if secondary.len() > LANES_MAX || (1..secondary.len()).any(is_repeated) {
            refuse!(ConfigurationInvalid, "the {gate} gate names a secondary reviewer twice, or more than {LANES_MAX}");
        }
        let limits = Limits {
            timeout_ms: keys.timeout.map(|period| period.ms),
            stall_ms: keys.stall.map(|period| period.ms),
            turns: keys.max_turns,
            tokens: keys.max_tokens,
            cost_usd: keys.max_cost,
        };
        limits.check(&format!("the {gate} gate"))?;
        let (salvage_after, parts_at_once) =
            (keys.salvage_after.unwrap_or(1), keys.parts_at_once.unwrap_or(PARTS_AT_ONCE_DEFAULT));
        let part_bytes_max = keys.part_size.unwrap_or(PART_BYTES_DEFAULT);
        for (key, value, least) in [
            ("salvage_after", salvage_after.into(), 1),
            ("parts_at_once", parts_at_once.into(), 1),
            ("part_size", part_bytes_max, PART_BYTES_MIN),
        ] {
            if value < least {
                refuse!(ConfigurationInvalid, "`{key}` of the {gate} gate must be at least {least}");
            }
        }
        Ok(Self {
            gate,
            reviewers,
            correctors,
            first_usable: providers.first_usable(installed),
            secondary,
            adjudicator,
            limits,
            on_timeout: keys.on_timeout,
            salvage_after,
            block_at: keys.block_at.as_deref().map_or(Ok(Severity::High), severity)?,
            part_bytes_max: part_bytes_max.try_into().unwrap_or(usize::MAX),
            parts_at_once: parts_at_once as usize,
        })
    }

    pub(super) fn choose(&mut self, reviewer: Option<Rc<Provider>>, corrector: Option<Rc<Provider>>) {
        for (configured, chosen) in [(&mut self.reviewers, reviewer), (&mut self.correctors, corrector)] {
            if let Some(chosen) = chosen {
                *configured = vec![chosen];
            }
        }
    }

    /// Those that may review or correct, in the order of preference.
    pub fn candidates(&self, role: Role) -> Vec<&Rc<Provider>> {
        let named: Vec<_> = match role {
            Role::Corrector if self.correctors.is_empty() => {
                self.reviewers.iter().filter(|reviewer| reviewer.format.is_agent()).collect()
            }
            Role::Corrector => self.correctors.iter().collect(),
            _ => self.reviewers.iter().collect(),
        };
        if named.is_empty() { self.first_usable.iter().collect() } else { named }
    }

    /// The first of them. That there is none matters only once it is due.
    pub fn primary(&self, role: Role) -> Result<Rc<Provider>> {
        match self.candidates(role).first() {
            Some(provider) => Ok(Rc::clone(provider)),
            None => {
                refuse!(NoAgent, "no {role} is configured for the {} gate, and no agent CLI is installed", self.gate)
            }
        }
    }

    /// The secondary reviewers, then the adjudicator.
    pub fn lanes(&self) -> impl Iterator<Item = &Rc<Provider>> {
        self.secondary.iter().chain(&self.adjudicator)
    }

    pub fn everyone(&self) -> impl Iterator<Item = &Rc<Provider>> {
        [Role::Reviewer, Role::Corrector].into_iter().flat_map(|role| self.candidates(role)).chain(self.lanes())
    }
}

fn severity(word: &str) -> Result<Severity> {
    match Severity::VARIANTS.iter().find(|severity| severity.to_string().eq_ignore_ascii_case(word)) {
        Some(severity) => Ok(*severity),
        None => {
            refuse!(ConfigurationInvalid, "`block_at` is `{word}`; use `critical`, `high`, `medium`, `low` or `info`")
        }
    }
}
