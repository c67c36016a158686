//! The kinds of value that the configuration has, as people type them.

use std::borrow::Cow;
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::sys::clock;
use crate::wit::{Gate, Word};

/// One of a fixed set of words, in any letter case.
#[derive(Clone, Copy, Default)]
pub(crate) struct Choice<T>(pub T);

impl<'de, T: Word> Deserialize<'de> for Choice<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        T::parse(&String::deserialize(from)?).map(Self).map_err(D::Error::custom)
    }
}

impl<T: Word> Serialize for Choice<T> {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        to.serialize_str(&self.0.word())
    }
}

impl<T: Word> JsonSchema for Choice<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "enum": T::CHOICES.iter().map(|choice| choice.word()).collect::<Vec<_>>()})
    }
}

impl Eq for Choice<Gate> {}

impl PartialEq for Choice<Gate> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Ord for Choice<Gate> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (self.0 as u8).cmp(&(other.0 as u8))
    }
}

impl PartialOrd for Choice<Gate> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// A length of time, such as `90s`, `30m` or `2h`; `off` is zero.
#[derive(Clone, Copy, JsonSchema)]
pub struct Period(#[schemars(with = "String")] Duration);

impl Period {
    pub fn millis(self) -> u64 {
        clock::millis(self.0)
    }
}

impl FromStr for Period {
    type Err = humantime::DurationError;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        // In capitals, `M` would be months.
        match &*text.trim().to_lowercase() {
            "off" => Ok(Self(Duration::ZERO)),
            text => humantime::parse_duration(text).map(Self),
        }
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        let value = toml::Value::deserialize(from)?;
        let period = value.as_str().and_then(|text| text.parse().ok());
        period
            .ok_or_else(|| D::Error::custom(format!("{value} is not a time with a unit, such as \"90s\" or \"30m\",")))
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        to.collect_str(&humantime::format_duration(self.0))
    }
}

/// A number of bytes, or a size such as `150KB`.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(inline, schema_with = "number_or_text")]
pub(crate) struct Size(u64);

fn number_or_text(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["integer", "string"]})
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        let value = toml::Value::deserialize(from)?;
        let bytes = match &value {
            toml::Value::Integer(bytes) => u64::try_from(*bytes).ok(),
            toml::Value::String(text) => text.trim().parse::<ByteSize>().ok().map(|size| size.as_u64()),
            _ => None,
        };
        bytes.map(Self).ok_or_else(|| D::Error::custom(format!("{value} is not a size, such as \"150KB\" or 150000,")))
    }
}

/// One name, or a list of at least one.
#[derive(Clone, Serialize, JsonSchema)]
#[schemars(inline, schema_with = "text_or_texts")]
pub(crate) struct Names(pub Vec<String>);

fn text_or_texts(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["string", "array"], "items": {"type": "string"}, "minItems": 1})
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        let value = toml::Value::deserialize(from)?;
        let names = match &value {
            toml::Value::String(name) => Some(vec![name.clone()]),
            list => Vec::deserialize(list.clone()).ok().filter(|names| !names.is_empty()),
        };
        names.map(Self).ok_or_else(|| D::Error::custom(format!("{value} is neither a name nor a list of names,")))
    }
}
