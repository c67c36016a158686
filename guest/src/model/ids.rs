//! Ids, each with a type of its own, so that one cannot be stored or compared as another.

use derive_more::{Deref, Display, From, Into};
use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$comment:meta])* $name:ident;)+) => {$(
        $(#[$comment])*
        #[derive(Clone, Debug, Default, PartialEq, Deref, Display, From, Into, Deserialize, Serialize)]
        #[deref(forward)]
        #[serde(transparent)]
        pub struct $name(String);
    )+};
}

ids! {
    /// As `names` spells it, with its place if it is a successor.
    PlanId;
    /// Names one job, and binds a verdict to it. Agents see it.
    Token;
    /// Lifts one hold. No agent may see it.
    HoldId;
    TreeId;
    CommitId;
}

impl Token {
    /// The line by which a commit of this attempt's is found again after a crash.
    pub fn trailer(&self) -> String {
        format!("Review-Attempt: {self}")
    }
}
