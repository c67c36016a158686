//! The host's actions as functions, each with the replies that it can get.

use super::session::{Flow, Halt, Session};
use crate::error::Result;
use crate::failure::Failure;
use crate::wit::{Action, Ending, Error, ErrorCode, Job, Launch, Reply, Role, Source, TextFile};

/// A spec or a ledger of this size is a mistake.
const DOCUMENT_BYTES_MAX: usize = 16 << 20;

/// For a reply that leaves no way forward.
pub fn failed(reply: Reply) -> Error {
    match reply {
        Reply::Failed(reason) => ErrorCode::HostFailed.because(reason),
        _ => ErrorCode::OutOfOrder.because("the host reported on a job that was not running"),
    }
}

impl Session {
    pub async fn perform(&mut self, action: Action) -> Result<()> {
        match self.ask(action).await {
            Reply::Done => Ok(()),
            other => Err(failed(other)),
        }
    }

    pub async fn read(&mut self, path: &str, source: Source) -> Result<Option<Vec<u8>>> {
        match self.ask(Action::Read((path.to_owned(), source))).await {
            Reply::Content(bytes) if bytes.len() > DOCUMENT_BYTES_MAX => {
                Err(ErrorCode::TooLarge.because(format!("{path} is larger than 16 MiB")))
            }
            Reply::Content(bytes) => Ok(Some(bytes)),
            Reply::Unknown => Ok(None),
            other => Err(failed(other)),
        }
    }

    pub async fn read_text(&mut self, path: &str, source: Source) -> Result<Option<String>> {
        let bytes = self.read(path, source).await?;
        bytes.map(|bytes| crate::documents::decode(&bytes, path).map(str::to_owned)).transpose()
    }

    pub async fn write(&mut self, path: &str, text: String) -> Result<()> {
        self.perform(Action::Write(TextFile { path: path.to_owned(), text })).await
    }

    /// Nothing has been spent if this fails.
    pub async fn prepare(&mut self, job: Job) -> Flow<()> {
        let who = format!("the {} {}", job.role, job.provider);
        match self.ask(Action::Prepare(job)).await {
            Reply::Failed(reason) => {
                Err(ErrorCode::ConfigurationInvalid.because(format!("{who} cannot start: {reason}")).into())
            }
            Reply::Interrupted => Err(Halt::Aborted),
            _ => Ok(()),
        }
    }

    pub async fn start(&mut self, token: &str, role: Role, pin: Option<String>) -> std::result::Result<(), Failure> {
        match self.ask(Action::Start(Launch { token: token.to_owned(), pin })).await {
            Reply::LaunchFailed((reason, passes)) => Err(Failure::at_launch(&reason, passes, self.now())),
            Reply::Failed(reason) => Err(Failure::at_launch(&reason, false, self.now())),
            _ => {
                self.launched += u32::from(role != Role::Verifier);
                Ok(())
            }
        }
    }

    /// Waits for the only job that runs.
    pub async fn ending_of(&mut self, token: &str) -> Flow<Ending> {
        match self.ask(Action::Wait(None)).await {
            Reply::Ended((ended, ending)) if ended == token => Ok(ending),
            Reply::Interrupted => Err(Halt::Aborted),
            other => Err(failed(other).into()),
        }
    }

    pub async fn sleep_until(&mut self, unix_ms: u64) -> Flow<()> {
        if unix_ms <= self.now().unix_ms {
            return Ok(());
        }
        match self.ask(Action::Wait(Some(unix_ms))).await {
            Reply::Done => Ok(()),
            Reply::Interrupted => Err(Halt::Aborted),
            other => Err(failed(other).into()),
        }
    }
}
