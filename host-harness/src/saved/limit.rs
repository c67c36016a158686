//! A provider's limit. Its key is the file's name.

use serde::{Deserialize, Serialize};

use super::Version;
use crate::wit;

#[derive(Deserialize, Serialize)]
pub struct ProviderLimit {
    #[serde(default, skip_serializing, rename = "version")]
    _version: Version,
    reason: String,
    until: u64,
    is_stated: bool,
}

impl ProviderLimit {
    pub fn with_key(self, key: String) -> wit::ProviderLimit {
        wit::ProviderLimit { key, reason: self.reason, until: self.until, is_stated: self.is_stated }
    }
}

impl From<wit::ProviderLimit> for ProviderLimit {
    fn from(limit: wit::ProviderLimit) -> Self {
        Self { _version: Version, reason: limit.reason, until: limit.until, is_stated: limit.is_stated }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_limit_keeps_its_format() {
        crate::saved::assert_is_stable::<super::ProviderLimit>(r#"{"reason":"r","until":1,"is_stated":true}"#);
    }
}
