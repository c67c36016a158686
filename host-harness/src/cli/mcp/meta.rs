//! What a client that hosts the conversation adds to a call, in `_meta`, where its model cannot write.

use rmcp::model::JsonObject;
use serde::Deserialize;

pub const REPORTS: &str = "review-budget/reports";

/// Other keys are the protocol's, or other servers'.
#[derive(Deserialize)]
pub struct Meta {
    #[serde(default, rename = "review-budget/conversation")]
    pub conversation: Conversation,
    /// The client draws results for a person, so it wants them whole too. The key is [`REPORTS`].
    #[serde(default, rename = "review-budget/reports")]
    pub wants_reports: bool,
}

/// What the change is for. Unlike that of `run`, it has no `answer`: only `disputes` are checked.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conversation {
    pub words: Option<String>,
    pub last_message: Option<String>,
}

impl Meta {
    pub fn read(meta: &JsonObject) -> serde_json::Result<Self> {
        Self::deserialize(meta)
    }
}
