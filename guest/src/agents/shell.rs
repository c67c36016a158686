//! What the scripts that stand between a corrector and its shell have in common.

pub const ONLY_VERIFY: &str = "Only the verify commands may be run, exactly as written.";

/// As one word of a shell script.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r#"'"'"'"#))
}
