//! The host's actions that several procedures share, each with the replies that it can get.

use super::session::{Flow, Halt, Session};
use crate::error::Result;
use crate::wit::{Action, Error, ErrorCode, FileRequest, Reply, Source, TextFile};

/// A spec or a ledger of this size is a mistake.
const DOCUMENT_BYTES_MAX: usize = 16 << 20;

/// For a reply that leaves no way forward.
pub fn failed(reply: Reply) -> Error {
    match reply {
        Reply::Failed(reason) => ErrorCode::HostFailed.because(reason),
        _ => ErrorCode::OutOfOrder.because("the host reported on a job that was not running"),
    }
}

pub async fn perform(session: &mut Session, action: Action) -> Result<()> {
    match session.ask(action).await {
        Reply::Done => Ok(()),
        other => Err(failed(other)),
    }
}

pub async fn read(session: &mut Session, path: &str, source: Source) -> Result<Option<Vec<u8>>> {
    match session.ask(Action::Read(FileRequest { path: path.to_owned(), source })).await {
        Reply::Content(bytes) if bytes.len() > DOCUMENT_BYTES_MAX => {
            Err(ErrorCode::TooLarge.because(format!("{path} is larger than 16 MiB")))
        }
        Reply::Content(bytes) => Ok(Some(bytes)),
        Reply::Unknown => Ok(None),
        other => Err(failed(other)),
    }
}

pub async fn read_text(session: &mut Session, path: &str, source: Source) -> Result<Option<String>> {
    let bytes = read(session, path, source).await?;
    bytes.map(|bytes| crate::documents::decode(&bytes, path).map(str::to_owned)).transpose()
}

pub async fn write(session: &mut Session, path: &str, text: String) -> Result<()> {
    perform(session, Action::Write(TextFile { path: path.to_owned(), text })).await
}

pub async fn sleep_until(session: &mut Session, unix_ms: u64) -> Flow<()> {
    if unix_ms <= session.now().unix_ms {
        return Ok(());
    }
    match session.ask(Action::Wait(Some(unix_ms))).await {
        Reply::Done => Ok(()),
        Reply::Interrupted => Err(Halt::Aborted),
        other => Err(failed(other).into()),
    }
}
