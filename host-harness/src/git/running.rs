//! A git command that has started. Starting takes most of a command's time, so those that do not
//! depend on each other are all started before the first is read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use crate::error::{Error, IoContext, Result};
use crate::sys::durable;
use crate::sys::os::{self, memory_file};

pub(super) struct Running {
    name: String,
    /// Declared first, so that git is not waited for while it is blocked on a full pipe.
    stdout: BufReader<ChildStdout>,
    /// A file cannot fill up as a pipe can, and so needs no thread.
    stderr: File,
    process: Process,
}

/// Waited for and logged when it is dropped.
struct Process {
    child: Child,
    arguments: Vec<String>,
    started: Instant,
}

impl Drop for Process {
    fn drop(&mut self) {
        let succeeded = self.child.wait().is_ok_and(|status| status.success());
        tracing::debug!(arguments = ?self.arguments, succeeded, elapsed = ?self.started.elapsed(), "git");
    }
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

impl Running {
    pub fn spawn(name: String, mut command: Command) -> io::Result<Self> {
        let (started, stderr) = (Instant::now(), memory_file(&[])?);
        let mut child = os::spawn(command.stdout(Stdio::piped()).stderr(stderr.try_clone()?))?;
        let stdout = child.stdout.take();
        let arguments = command.get_args().map(|word| word.to_string_lossy().into_owned());
        let process = Process { child, arguments: arguments.skip_while(|word| *word != name).collect(), started };
        Ok(Self { name, stdout: BufReader::new(stdout.ok_or(io::ErrorKind::BrokenPipe)?), stderr, process })
    }

    /// Gives a question to a command that is `asked`, and takes the command back for the next one.
    pub fn ask<T>(mut self, question: &str, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> Result<(Self, T)> {
        let stdin = self.process.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe.into());
        let written = stdin.and_then(|stdin| stdin.write_all(format!("{question}\n").as_bytes()));
        match written.and_then(|()| read(&mut self.stdout)) {
            Ok(answer) => Ok((self, answer)),
            // It may have said why.
            Err(_) => Err(self.finish(|_| Ok(()))?.into_error()),
        }
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.read_with(read_to_end)
    }

    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end().to_owned())
    }

    /// For output that is too large to hold.
    pub fn read_with<T>(self, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> Result<T> {
        let output = self.finish(read)?;
        if output.succeeded { Ok(output.stdout) } else { Err(output.into_error()) }
    }

    pub fn output(self) -> Result<Output<Vec<u8>>> {
        self.finish(read_to_end)
    }

    fn finish<T>(self, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> Result<Output<T>> {
        let Self { name, mut stdout, mut stderr, mut process } = self;
        let finish = || {
            drop(process.child.stdin.take());
            let answer = read(&mut stdout);
            drop(stdout);
            let succeeded = process.child.wait()?.success();
            stderr.rewind()?;
            let stderr = String::from_utf8_lossy(&durable::read_all(stderr)?).into_owned();
            Ok(Output { name, stdout: answer?, stderr, succeeded })
        };
        finish().or_cannot("run", Path::new("git"))
    }
}

fn read_to_end(output: &mut dyn BufRead) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    output.read_to_end(&mut bytes).map(|_| bytes)
}

/// What comes before the next `end`, which must come.
pub(super) fn field(output: &mut dyn BufRead, end: u8) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    output.read_until(end, &mut bytes)?;
    if bytes.pop() == Some(end) { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
