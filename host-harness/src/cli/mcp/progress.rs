//! Passes a call's progress on to a client that has asked for it.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;

/// A review has no news for minutes, and clients give up on a call that is silent for long.
const SILENCE_MAX: Duration = Duration::from_secs(5);

/// Returns once the sender is gone and all its lines are sent.
pub async fn relay(mut lines: UnboundedReceiver<String>, context: &RequestContext<RoleServer>) {
    let token = context.meta.get_progress_token();
    let mut latest = String::new();
    for count in 1_u32.. {
        match timeout(SILENCE_MAX, lines.recv()).await {
            Ok(Some(line)) => latest = console::strip_ansi_codes(line.trim_end()).into_owned(),
            Ok(None) => return,
            Err(_silence) => {}
        }
        if let Some(token) = &token {
            let notification = ProgressNotificationParam::new(token.clone(), count.into()).with_message(&latest);
            // The review does not depend on anybody hearing this.
            let _ = context.peer.notify_progress(notification).await;
        }
    }
}
