//! Keeps a result small enough for a client to pass it on whole. A linter can raise thousands of findings.

use serde_json::Value;

/// Two such lists stay under 10,000 tokens, at which clients begin to cut or to warn.
const LIST_BYTES_MAX: usize = 16_000;
/// So that one long finding leaves room for others.
const TEXT_BYTES_MAX: usize = 4_000;

/// Shortens each text and drops the end of each list, so the result stays JSON. Returns whether anything was lost.
pub fn cut_to_fit(value: &mut Value) -> bool {
    match value {
        Value::String(text) if text.len() > TEXT_BYTES_MAX => {
            text.replace_range(text.floor_char_boundary(TEXT_BYTES_MAX).., "…");
            true
        }
        Value::Array(items) => {
            let is_cut = cut_each(items.iter_mut());
            let mut bytes = 0;
            let last = items.iter().position(|item| {
                bytes += item.to_string().len();
                bytes > LIST_BYTES_MAX
            });
            let dropped = last.map_or(0, |last| items.drain(last + 1..).count());
            is_cut || dropped > 0
        }
        Value::Object(fields) => cut_each(fields.values_mut()),
        _ => false,
    }
}

fn cut_each<'a>(values: impl Iterator<Item = &'a mut Value>) -> bool {
    values.fold(false, |is_cut, value| cut_to_fit(value) | is_cut)
}
