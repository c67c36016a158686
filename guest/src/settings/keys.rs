//! The configuration's keys, as a host gives them. A new key starts here.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::error::{Result, refuse};
use crate::wit::{ErrorCode, Gate, Setting, SettingValue};

/// As in `gate.qa.reviewer`.
const KEY_PARTS_MAX: usize = 3;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    pub gates: Vec<Gate>,
    pub base: Option<String>,
    pub spec: Option<String>,
    pub verify: Vec<String>,
    pub verify_timeout: Option<Period>,
    pub max_wait: Option<Period>,
    pub provider: BTreeMap<String, ProviderKeys>,
    pub gate: BTreeMap<Gate, GateKeys>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderKeys {
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub format: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub shell: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateKeys {
    #[serde(deserialize_with = "one_or_more")]
    pub reviewer: Vec<String>,
    #[serde(deserialize_with = "one_or_more")]
    pub corrector: Vec<String>,
    pub secondary: Vec<String>,
    pub adjudicator: Option<String>,
    pub timeout: Option<Period>,
    pub stall: Option<Period>,
    pub max_turns: Option<u32>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    pub on_timeout: OnTimeout,
    pub salvage_after: Option<u32>,
    pub block_at: Option<String>,
    pub part_size: Option<u64>,
    pub parts_at_once: Option<u32>,
}

fn one_or_more<'de, D: Deserializer<'de>>(from: D) -> std::result::Result<Vec<String>, D::Error> {
    match Value::deserialize(from)? {
        Value::String(name) => Ok(vec![name]),
        names => Vec::deserialize(names).map_err(D::Error::custom),
    }
}

/// What follows a review that timed out, stalled or went over its token or cost limit.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnTimeout {
    #[default]
    Retry,
    SalvageIfDone,
    Defer,
}

/// A length of time, such as `90s` or `30m`; `off` is zero.
#[derive(Clone, Copy)]
pub struct Period {
    pub ms: u64,
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        let ms = match String::deserialize(from)?.to_lowercase().as_str() {
            "off" => 0,
            text => humantime::parse_duration(text).map_err(D::Error::custom)?.as_millis(),
        };
        Ok(Self { ms: ms.try_into().unwrap_or(u64::MAX) })
    }
}

impl Keys {
    pub fn read(settings: Vec<Setting>) -> Result<Self> {
        let mut tables = json!({});
        for Setting { key, value } in settings {
            let slot = key.iter().take(KEY_PARTS_MAX).try_fold(&mut tables, |table, name| {
                Some(table.as_object_mut()?.entry(name).or_insert_with(|| json!({})))
            });
            match slot {
                Some(slot) if *slot == json!({}) && (1..=KEY_PARTS_MAX).contains(&key.len()) => *slot = as_json(value),
                _ => refuse!(ConfigurationInvalid, "`{}` is no key, or is given twice", key.join(".")),
            }
        }
        Self::deserialize(tables)
            .map_err(|error| ErrorCode::ConfigurationInvalid.because(format!("in the settings, {error}")))
    }
}

fn as_json(value: SettingValue) -> Value {
    match value {
        SettingValue::Text(text) => text.into(),
        SettingValue::Texts(texts) => texts.into(),
        SettingValue::Flag(flag) => flag.into(),
        // Serde takes no float for a count.
        SettingValue::Number(number) if number >= 0.0 && number.fract() == 0.0 => (number as u64).into(),
        SettingValue::Number(number) => number.into(),
    }
}
