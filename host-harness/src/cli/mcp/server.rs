//! The protocol's requests. Each call gets a thread and a harness of its own, and can be cancelled.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use review_budget::Options;
use review_budget::wit::Caller;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::{RwLock, mpsc};
use tokio::task::{self, JoinError};
use tokio_util::sync::CancellationToken;

use super::meta::{Conversation, Meta};
use super::reply::Reply;
use super::tools::{self, Call};
use super::{calls, progress};
use crate::global::Global;
use crate::progress::line;

#[derive(Clone)]
pub struct Server {
    /// Taken once: after an upgrade, the system no longer knows the path of the running program.
    options: Options,
    closing: CancellationToken,
    /// Shared by the cancelled calls that are still ending their agents.
    aborting: Arc<RwLock<()>>,
}

impl Server {
    /// `closing` cancels every call.
    pub fn new(global: &Global, closing: CancellationToken) -> Self {
        let mut options = global.options();
        // A model makes these calls, whatever the environment says. One that a review started keeps its lesser rights.
        if options.caller == Caller::Person {
            options.caller = Caller::HostAgent;
        }
        Self { options, closing, aborting: Arc::default() }
    }

    /// Waits until each cancelled call has recorded its abort and released its plan.
    pub async fn settle(&self) {
        drop(self.aborting.write().await);
    }

    async fn perform(
        &self,
        call: Call,
        said: Conversation,
        context: &RequestContext<RoleServer>,
    ) -> Result<Reply, JoinError> {
        self.settle().await;
        let interrupt = Arc::default();
        let options = Options { interrupt: Arc::clone(&interrupt), ..self.options.clone() };
        let (sender, lines) = mpsc::unbounded_channel();
        let mut work = task::spawn_blocking(move || {
            calls::perform(call, said, options, &mut |progress| drop(line(&progress).map(|line| sender.send(line))))
        });
        let finished = async {
            progress::relay(lines, context).await;
            (&mut work).await
        };
        tokio::select! {
            reply = finished => return reply,
            () = context.ct.cancelled() => {}
            () = self.closing.cancelled() => {}
        }
        interrupt.store(true, Ordering::Relaxed);
        let _aborting = self.aborting.read().await;
        work.await
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        // A reviewer that loads the user's servers must not be tempted to hand its review on.
        let tools = if self.options.caller == Caller::Child { Vec::new() } else { tools::all() };
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        CallToolRequestParams { name, arguments, .. }: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Meta { conversation, wants_reports } = Meta::read(&context.meta)
            .map_err(|error| ErrorData::invalid_params(format!("cannot read `_meta`: {error}"), None))?;
        let reply = match Call::read(&name, arguments.unwrap_or_default()) {
            Some(Ok(call)) => self
                .perform(call, conversation, &context)
                .await
                .map_err(|error| ErrorData::internal_error(error.to_string(), None))?,
            // As a result, so that the model gets to read it.
            Some(Err(problem)) => Reply::from(problem),
            None => return Err(ErrorData::invalid_params(format!("there is no tool `{name}`"), None)),
        };
        Ok(reply.into_result(wants_reports).into())
    }
}
