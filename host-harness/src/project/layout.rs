//! Where the product's files are: in the project, and in the state folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::Project;
use super::archive::Archive;
use super::config::Mode;
use crate::error::{Error, IoContext, Result};
use crate::sys::durable::{self, Access};
use crate::sys::paths::{links_in, resolved};

/// Holds the default archive and ledger, and ignores itself in git.
pub const OWN_FOLDER: &str = ".review-budget";
const OWN_WORKTREES: &str = "worktrees";
const PIDEX_ARCHIVE: &str = "wiki/tbr";

impl Project {
    /// Relative to the tree under review if it is inside, else absolute.
    pub fn relative(&self, path: &Path) -> String {
        path.strip_prefix(self.tree()).unwrap_or(path).components().collect::<PathBuf>().to_string_lossy().into_owned()
    }

    pub fn ledger_path(&self) -> PathBuf {
        self.config.ledger.as_ref().map_or_else(
            || self.tree().join(OWN_FOLDER).join("deferred-work.md"),
            |path| resolved(&self.tree().join(path)),
        )
    }

    /// In the main worktree, so that it outlives a linked one.
    pub fn archive(&self) -> Archive<'_> {
        let pidex = self.location.root.join(PIDEX_ARCHIVE);
        let folder = match &self.config.archive {
            Some(path) => resolved(&self.location.root.join(path)),
            None if pidex.is_dir() => pidex.clone(),
            None => self.location.root.join(OWN_FOLDER).join("tbr"),
        };
        Archive { project: self, is_pidexs: folder == pidex, folder }
    }

    /// Refuses a path that a branch could aim at any file of the user's, to read or to write.
    pub fn refuse_foreign_link(&self, path: &Path) -> Result<()> {
        let Some(repository) = &self.location.repository else { return Ok(()) };
        match links_in(path).into_iter().find(|link| repository.tracks(link)) {
            Some(link) if !repository.tracks(&resolved(path)) => Err(Error::ForeignLink(link)),
            _ => Ok(()),
        }
    }

    /// Our own folder gets a `.gitignore`, so that our files never show as the user's changes.
    pub fn write_in_project(&self, files: &[(PathBuf, &[u8])]) -> Result<()> {
        let folders: BTreeSet<_> = files.iter().filter_map(|(path, _)| path.parent()).collect();
        let links = files.iter().map(|(path, _)| path.as_path()).filter(|path| path.is_symlink());
        folders.into_iter().chain(links).try_for_each(|path| self.refuse_foreign_link(path))?;
        for own in [self.tree(), self.root()].map(|root| root.join(OWN_FOLDER)) {
            if files.iter().any(|(path, _)| path.starts_with(&own))
                && fs::metadata(own.join(".gitignore")).map_or(0, |file| file.len()) == 0
            {
                self.refuse_foreign_link(&own.join(".gitignore"))?;
                durable::create_folder(&own, Access::Usual)?;
                fs::write(own.join(".gitignore"), "*\n").or_cannot("write", &own)?;
            }
        }
        durable::replace_all(files, Access::Usual)
    }

    /// For what agents must see. A wrapper hides the state folder, so it lies beside that.
    pub fn work_folder(&self) -> PathBuf {
        let mut beside = self.state.clone().into_os_string();
        beside.push("-work");
        if self.config.mode() == Mode::HardenedPipeline { beside.into() } else { self.state.join("work") }
    }

    /// Each job's files lie in a folder of this one, named after its token. So does its sandbox in the next.
    pub fn exchange_folder(&self) -> PathBuf {
        self.work_folder().join("exchange")
    }

    pub fn sandboxes_folder(&self) -> PathBuf {
        self.work_folder().join("worktrees")
    }

    /// The worktree that we make for a branch that has none.
    pub fn own_worktree(&self, branch: &str) -> Result<PathBuf> {
        Ok(self.state_for(OWN_WORKTREES).join(self.policy.branch_plan(branch)?))
    }

    /// A file that exists while a worktree of ours is ready for work, and lists what its setup created. `None` for any other tree.
    pub fn preparation_of(&self, worktree: &Path) -> Option<PathBuf> {
        (worktree.parent()? == self.state_for(OWN_WORKTREES)).then(|| worktree.with_extension("prepared"))
    }

    /// Whether it is a worktree of ours that is half made or half removed, and so holds nobody's work.
    pub fn is_unprepared(&self, worktree: &Path) -> bool {
        self.preparation_of(worktree).is_some_and(|preparation| !preparation.exists())
    }

    /// What the setup created, if the tree under review is one that we made.
    pub fn prepared_files(&self) -> Option<Vec<String>> {
        let listed = durable::read(&self.preparation_of(self.tree()).filter(|_| self.tip.is_none())?).ok()??;
        Some(String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect())
    }

    /// Held by whoever writes to this plan or a successor of it.
    pub fn plan_lock_path(&self, first: &str) -> PathBuf {
        self.state_for("locks").join(format!("{first}.lock"))
    }

    /// One of the state's folders that has a part for each project.
    pub fn state_for(&self, purpose: &str) -> PathBuf {
        self.state.join(purpose).join(&self.key)
    }
}

pub fn state_folder(given: Option<&Path>) -> Result<PathBuf> {
    let in_home = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    let platform = env::var_os("XDG_STATE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(in_home)));
    let folder =
        given.map(Path::to_owned).or_else(|| Some(platform?.join("review-budget"))).ok_or(Error::NoStateFolder)?;
    Ok(resolved(&std::path::absolute(&folder).or_cannot("resolve", &folder)?))
}
