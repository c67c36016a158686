//! What the harness saves, in types of its own, so that no change to the interface changes a file.
//!
//! The name of each field and case here is part of a format, which later releases must still read.

mod cases;
mod ending;
mod exec;
mod head;
mod job;
mod limit;

use serde::Deserialize;

pub use self::cases::Gate;
pub use self::ending::Ending;
pub use self::exec::ExecOrder;
pub use self::head::Head;
pub use self::job::Job;
pub use self::limit::ProviderLimit;

const VERSION: u32 = 1;

/// A record's `version`, which refuses any but ours. A record with none is of version 1, so that
/// is never written.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "u32")]
pub struct Version;

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        if version == VERSION { Ok(Self) } else { Err(format!("it is in format {version}; upgrade review-budget")) }
    }
}

/// Tells a record of a later version from a damaged one, whatever else is in it.
pub fn is_too_new(json: &[u8]) -> bool {
    serde_json::from_slice::<serde_json::Value>(json)
        .is_ok_and(|record| record["version"].as_u64().is_some_and(|version| version > VERSION.into()))
}

/// Asserts that this JSON is read and written back as it is, and refused in a later version.
#[cfg(test)]
pub fn assert_is_stable<T: serde::Serialize + serde::de::DeserializeOwned>(json: &str) {
    let in_version = |version: u32| json.replacen('{', &format!(r#"{{"version":{version},"#), 1);
    for written in [json, &in_version(1)] {
        assert_eq!(serde_json::to_string(&serde_json::from_str::<T>(written).unwrap()).unwrap(), json);
        assert!(!is_too_new(written.as_bytes()));
    }
    assert!(serde_json::from_str::<T>(&in_version(2)).is_err() && is_too_new(in_version(2).as_bytes()));
}
