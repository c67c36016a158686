//! The actions that touch the tree under review, its sandboxes and the files around a job.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

use super::command::{self, Command};
use super::{Observer, Progress, Session};
use crate::component::Procedure;
use crate::error::{Error, IoContext, Result};
use crate::git;
use crate::project::{config, rulings};
use crate::sys::durable::{self, Access};
use crate::sys::expiry;
use crate::wit::{Audit, GuardedFile, Job, NewCommit, Reply, Snapshot, SnapshotRequest, SnapshotSource, Span};

const ARTIFACT_BYTES_MAX: u64 = 512 << 10;
/// File times come from a clock that may lag this much.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

impl<P: Procedure> Session<'_, P> {
    pub fn sandbox(&self, token: &str) -> PathBuf {
        self.project.sandboxes_folder().join(token)
    }

    fn exchange(&self, token: &str) -> PathBuf {
        self.project.exchange_folder().join(token)
    }

    /// Where a job runs.
    pub fn folder_of(&self, token: &str, is_isolated: bool) -> PathBuf {
        if is_isolated { self.sandbox(token) } else { self.project.tree().to_owned() }
    }

    /// With `is_ours` false, the caller launches the job and no supervisor will.
    pub fn prepare(&mut self, mut job: Job, is_ours: bool) -> Result<Reply> {
        let (project, folder) = (self.project, self.folder_of(&job.token, job.sandbox.is_some()));
        // A killed session leaves its jobs' files, and a failed job may leave its sandbox and diff.
        for token in expiry::remove_old(&project.state_for("attempts")) {
            self.discard(&token, &mut |_| {});
            let _ = fs::remove_file(self.sandbox(&token).with_extension("diff"));
        }
        if let Some(tree) = &job.sandbox {
            git::sandbox::create(project.repository_with_commit()?, &folder, tree)?;
        }
        for file in std::mem::take(&mut job.files) {
            durable::swap(&self.exchange(&job.token).join(file.path), file.text.as_bytes())?;
        }
        if is_ours && let Err(reason) = self.jobs.prepare(job.clone(), &folder)? {
            self.discard(&job.token, &mut |_| {});
            return Ok(Reply::Failed(reason));
        }
        self.prepared.push((job, SystemTime::now() - FILE_CLOCK_LAG));
        Ok(Reply::Done)
    }

    /// The tree of a job's sandbox, and when the job was prepared, by this session or an earlier one.
    fn origin(&self, token: &str) -> Result<(Option<String>, SystemTime)> {
        let own =
            || self.prepared.iter().find(|(job, _)| job.token == token).map(|(job, at)| (job.sandbox.clone(), *at));
        let found = self.jobs.folder(token).origin().or_else(own);
        found.ok_or_else(|| Error::NotFound { kind: "attempt", name: token.to_owned() })
    }

    pub fn snapshot(&mut self, request: &SnapshotRequest, observe: &mut Observer) -> Result<Snapshot> {
        self.lock_tree(observe)?;
        let (repository, policy) = (self.project.repository_with_commit()?, &self.project.policy);
        if let Some(tip) = &self.project.tip {
            let name = match &request.source {
                SnapshotSource::Commit(name) if name != "HEAD" => name,
                _ => &tip.commit,
            };
            return git::staged::snapshot_of_commit(repository, name);
        }
        match &request.source {
            SnapshotSource::Disk => git::snapshot::take(repository, policy, request),
            SnapshotSource::Index => {
                git::staged::snapshot(repository, policy, &request.scope, self.project.options.index.as_deref())
            }
            SnapshotSource::Commit(name) => git::staged::snapshot_of_commit(repository, name),
            SnapshotSource::Sandbox(token) => git::sandbox::snapshot(
                repository,
                policy,
                &request.scope,
                &self.sandbox(token),
                &self.origin(token)?.0.unwrap_or_default(),
            ),
        }
    }

    pub fn audit(&mut self) -> Result<Audit> {
        let project = self.project;
        // So that the component sees what was added to the log meanwhile.
        rulings::current(project)?;
        let mut paths = vec![project.config_file.path.clone(), project.tree().join(config::FILE_NAME)];
        paths.dedup();
        let digest = |path: &Path| match durable::read(path) {
            Ok(bytes) => bytes.map(|bytes| format!("{:x}", Sha256::digest(bytes))),
            Err(_) => Some("unreadable".to_owned()),
        };
        let configuration =
            paths.iter().map(|path| GuardedFile { path: project.relative(path), digest: digest(path) }).collect();
        let tampered = self.writer.as_mut().map(|writer| writer.tampered()).transpose()?.unwrap_or_default();
        let project_unchanged =
            project.location.registration.as_ref().is_none_or(|registration| registration.still_holds(&project.policy));
        Ok(Audit { project_unchanged, configuration, tampered })
    }

    pub fn read_from_disk(&self, name: &str) -> Result<Reply> {
        // What the commit lacks, such as a spec that is not tracked, stays on disk from branch to branch.
        if let Some(tip) = self.project.tip.as_ref().filter(|_| Path::new(name).is_relative())
            && let Some(contents) = git::tree::read(self.project.repository_with_commit()?, &tip.commit, name)?
        {
            return Ok(Reply::Content(contents));
        }
        let path = self.project.tree().join(name);
        self.project.refuse_foreign_link(&path)?;
        Ok(durable::read(&path)?.map_or(Reply::Unknown, Reply::Content))
    }

    pub fn read_artifact(&self, name: &str, token: &str) -> Result<Reply> {
        let (sandbox, prepared) = self.origin(token)?;
        let path = self.folder_of(token, sandbox.is_some()).join(name);
        let Some(named) = fs::symlink_metadata(&path).if_exists("read", &path)? else { return Ok(Reply::Unknown) };
        let refuse = |why: &str| Ok(Reply::Failed(why.to_owned()));
        if !named.is_file() || path.canonicalize().ok().as_ref() != Some(&path) {
            return refuse("it is not a regular file, or its path has a symbolic link");
        }
        let file = File::open(&path).or_cannot("read", &path)?;
        let opened = file.metadata().or_cannot("read", &path)?;
        if opened.ino() != named.ino() || opened.nlink() != 1 {
            refuse("it has another name as well")
        } else if opened.len() > ARTIFACT_BYTES_MAX {
            refuse("it is larger than 512 KiB")
        } else if opened.modified().is_ok_and(|modified| modified < prepared) {
            refuse("this attempt did not write it")
        } else {
            durable::read_all(file).or_cannot("read", &path).map(Reply::Content)
        }
    }

    pub fn remove_job_files(&self, token: &str) {
        // Most jobs have none.
        let _ = fs::remove_dir_all(self.exchange(token));
    }

    pub fn discard(&self, token: &str, observe: &mut Observer) -> Reply {
        let sandbox = self.sandbox(token);
        self.remove_job_files(token);
        let _ = fs::remove_file(sandbox.with_extension("index"));
        if let Err(error) = fs::remove_dir_all(&sandbox).if_exists("remove", &sandbox) {
            observe(Progress::Warning(&error.to_string()));
        }
        Reply::Done
    }

    pub fn keep(&self, token: &str, span: &Span) -> Result<String> {
        let (sandbox, patch) = (self.sandbox(token), git::diff::patch(self.project.repository_with_commit()?, span)?);
        durable::replace(&sandbox.with_extension("diff"), &patch, Access::Private)?;
        Ok(format!("{0} and {0}.diff", sandbox.display()))
    }

    pub fn commit(&self, commit: &NewCommit) -> Result<Reply> {
        let project = self.project;
        let (repository, ledger) = (project.repository_with_commit()?, project.relative(&project.ledger_path()));
        // Other branches add to the ledger too.
        if commit.files.iter().any(|file| file.path == ledger) {
            git::personal::merge_by_union(repository, &ledger)?;
        }
        let timeout_ms = project.config.command_timeout_ms();
        let mut run = |words, environment| {
            command::run(project, Command { words, environment, timeout_ms, ..Command::default() })
        };
        Ok(git::commit::commit(repository, commit, &mut run)?.map_or_else(Reply::Failed, Reply::Located))
    }
}
