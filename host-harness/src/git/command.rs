//! Runs git, with nothing in the environment that could change its answers.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::error::{Error, IoContext, Result};
use crate::sys::os::memory_file;

/// A git hook that runs us sets these for another repository or index.
pub const REDIRECTING_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// The oldest that the tests run under. `git hook run` and `git ls-tree --format` came just before.
pub const OLDEST_VERSION: [u32; 2] = [2, 37];

pub struct Git {
    command: Command,
    name: String,
    input: Input,
}

enum Input {
    None,
    Bytes(Vec<u8>),
    File(File),
}

pub(super) struct Output<T> {
    name: String,
    pub stdout: T,
    pub stderr: String,
    pub succeeded: bool,
}

impl<T> Output<T> {
    pub fn into_error(self) -> Error {
        let said = self
            .stderr
            .lines()
            .find(|line| line.starts_with("fatal") || line.starts_with("error"))
            .or(self.stderr.lines().next());
        let reason = said.unwrap_or("it gave no reason").trim_start_matches("fatal: ").trim_start_matches("error: ");
        Error::Git { command: self.name, reason: reason.to_owned() }
    }
}

impl Git {
    pub fn in_folder(folder: &Path, arguments: &[&str]) -> Self {
        Self::with_settings(folder, &[], arguments)
    }

    pub(super) fn with_settings(folder: &Path, settings: &[&str], arguments: &[&str]) -> Self {
        let mut command = Command::new("git");
        for setting in ["core.quotePath=false", "diff.suppressBlankEmpty=false"].iter().chain(settings) {
            command.args(["-c", setting]);
        }
        // A push sends the commits themselves, whatever stands in for them here.
        command.args(["--literal-pathspecs", "--no-replace-objects"]).args(arguments);
        // Without optional locks, `git status` leaves the index as it is.
        command.current_dir(folder).env("GIT_OPTIONAL_LOCKS", "0").env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        for variable in REDIRECTING_VARIABLES.into_iter().chain(crate::sys::SECRET_VARIABLES).chain(["GIT_DIFF_OPTS"]) {
            command.env_remove(variable);
        }
        // Ctrl-C is ours to handle, between steps. Only signing may need the terminal.
        if arguments[0] != "commit-tree" {
            command.process_group(0);
        }
        Self { command, name: arguments[0].to_owned(), input: Input::None }
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(super) fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: Input::Bytes(input.into()), ..self }
    }

    pub(super) fn input_file(self, file: File) -> Self {
        Self { input: Input::File(file), ..self }
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.bytes_up_to(u64::MAX)
    }

    pub(super) fn bytes_up_to(self, bytes_max: u64) -> Result<Vec<u8>> {
        let output = self.output(bytes_max)?;
        if output.succeeded || output.stdout.len() as u64 == bytes_max {
            Ok(output.stdout)
        } else {
            Err(output.into_error())
        }
    }

    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end().to_owned())
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// For output that is too large to hold.
    pub(super) fn read_with<T>(self, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> Result<T> {
        let output = self.spawn(read)?;
        if output.succeeded { Ok(output.stdout) } else { Err(output.into_error()) }
    }

    pub(super) fn output(self, bytes_max: u64) -> Result<Output<Vec<u8>>> {
        self.spawn(|pipe| {
            let mut bytes = Vec::new();
            pipe.take(bytes_max).read_to_end(&mut bytes)?;
            Ok(bytes)
        })
    }

    fn spawn<T>(self, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> Result<Output<T>> {
        let Self { mut command, name, input } = self;
        let started = Instant::now();
        let run = || {
            // Files on the other two sides mean that no pipe can fill up, and so no thread.
            let mut stderr = memory_file(&[])?;
            let stdin = match input {
                Input::None => Stdio::null(),
                Input::Bytes(bytes) => memory_file(&bytes)?.into(),
                Input::File(file) => file.into(),
            };
            let mut child = command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr.try_clone()?).spawn()?;
            let pipe = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
            let stdout = read(&mut BufReader::new(pipe));
            let succeeded = child.wait()?.success();
            let arguments = command.get_args().skip_while(|word| *word != name.as_str());
            tracing::debug!(arguments = ?arguments.collect::<Vec<_>>(), succeeded, elapsed = ?started.elapsed(), "git");
            stderr.rewind()?;
            let stderr = String::from_utf8_lossy(&crate::sys::durable::read_all(stderr)?).into_owned();
            Ok(Output { name, stdout: stdout?, stderr, succeeded })
        };
        run().or_cannot("run", Path::new("git"))
    }
}

/// An older git may ignore an option that keeps part of a change from being hidden.
pub fn require_recent_version(folder: &Path) -> Result<()> {
    let said = Git::in_folder(folder, &["--version"]).line()?;
    let version = said.split_whitespace().nth(2).unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    if numbers[..] < OLDEST_VERSION[..] { Err(Error::OldGit(version.to_owned())) } else { Ok(()) }
}
