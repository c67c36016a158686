//! `mcp`: lets any agent ask for reviews, over the Model Context Protocol on standard input and output.

mod calls;
mod disputes;
mod hints;
mod meta;
mod progress;
mod reply;
mod server;
mod size;
mod tools;

use std::io;
use std::thread;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;

use self::server::Server;
use crate::global::Global;
use crate::problem::Problem;
use crate::terminal;

/// Returns the exit code. Standard output is the client's, so no problem is printed there, even with `--json`.
pub fn serve(global: &Global) -> u8 {
    if terminal::can_ask() {
        terminal::err("This waits for an MCP client; `review-budget mcp --help` shows how to add it to one.");
    }
    run(global).map_or_else(|problem| problem.print(false), |()| 0)
}

fn run(global: &Global) -> Result<(), Problem> {
    let signalled = on_signal().map_err(|error| Problem::io("handle", "signals", error))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|error| Problem::io("start", "the server", error))?;
    let ended = runtime.block_on(converse(global, signalled));
    // A read of standard input cannot be cancelled, and dropping the runtime would wait for it.
    runtime.shutdown_background();
    ended
}

async fn converse(global: &Global, signalled: CancellationToken) -> Result<(), Problem> {
    // At the end of its input the SDK lets calls run on, although nobody is left to read a review.
    let closing = signalled.child_token();
    let server = Server::new(global, closing.clone());
    let input = InspectReader::new(tokio::io::stdin(), move |bytes| {
        if bytes.is_empty() {
            closing.cancel();
        }
    });
    match server.clone().serve_with_ct((input, tokio::io::stdout()), signalled).await {
        Ok(service) => {
            let _ = service.waiting().await;
            server.settle().await;
            Ok(())
        }
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => Ok(()),
        Err(error) => Err(Problem::usage(
            format!("the client did not begin an MCP session: {error}"),
            "`review-budget mcp --help` shows how to add this command to a client",
        )),
    }
}

/// Only the first signal counts: clients send several in quick succession, and an abort is still to be recorded.
fn on_signal() -> io::Result<CancellationToken> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let signalled = CancellationToken::new();
    let token = signalled.clone();
    thread::Builder::new().spawn(move || signals.forever().for_each(|_| token.cancel()))?;
    Ok(signalled)
}
