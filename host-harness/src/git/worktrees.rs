//! Local branches, where each is checked out, and the linked worktrees that we make for them.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Git, Repository, as_path, records, refs};
use crate::error::{IoContext, Result};
use crate::sys::lock::Lock;

#[derive(Clone)]
pub struct Branch {
    pub name: String,
    pub commit: String,
    pub checkout: Option<PathBuf>,
}

/// Those that match a pattern, as for `git branch --list`, in the order of their names. No pattern is all.
pub fn branches(repository: &Repository, patterns: &[&str]) -> Result<Vec<Branch>> {
    // Git fails if it lists the worktrees while one is being added or removed. Whoever cannot write here can still read.
    let _list = repository.lock_shared_files().ok();
    let format = "--format=%(objectname) %(refname) %(worktreepath)%00";
    let options = ["branch", "--list", "--no-column", "--no-color", "--sort=refname", format, "--"];
    let listed = repository.git(&[&options, patterns].concat()).bytes()?;
    let branch = |record: &[u8]| {
        let mut fields = record.trim_ascii_start().splitn(3, |byte| *byte == b' ');
        let (commit, name) = (fields.next()?, fields.next()?.strip_prefix(b"refs/heads/")?);
        let checkout = fields.next().filter(|path| !path.is_empty()).map(|path| as_path(path).to_owned());
        Some(Branch {
            name: String::from_utf8_lossy(name).into(),
            commit: String::from_utf8_lossy(commit).into(),
            checkout,
        })
    };
    Ok(records(&listed).filter_map(branch).collect())
}

pub fn branch(repository: &Repository, name: &str) -> Result<Option<Branch>> {
    Ok(branches(repository, &[name])?.into_iter().find(|branch| branch.name == name))
}

/// Makes a local branch of `origin`'s, as `git switch` would. False if `origin` has none.
pub fn track(repository: &Repository, name: &str) -> Result<bool> {
    let remote = format!("refs/remotes/origin/{name}");
    let exists = refs::resolve(repository, &remote)?.is_some_and(|found| found.full_ref.as_ref() == Some(&remote));
    if exists {
        repository.git(&["branch", "--quiet", "--", name, &remote]).run()?;
    }
    Ok(exists)
}

/// Git outlives us if we are killed, so it holds the `owner`'s lock too. No hook runs, since the branch may supply it.
pub fn add(repository: &Repository, folder: &Path, branch: &str, owner: &Lock) -> Result<()> {
    let run = |place: &Path, arguments: &[&str]| {
        Git::with_settings(place, &["core.hooksPath=/dev/null"], arguments).input_file(owner.for_child()?).run()
    };
    let list = repository.lock_shared_files()?;
    run(
        &repository.worktree,
        &["worktree", "add", "--quiet", "--no-checkout", "--", &folder.to_string_lossy(), branch],
    )?;
    drop(list);
    run(folder, &["reset", "--quiet", "--hard", "--no-recurse-submodules"])
}

/// With all that it holds, and also if it was left half made.
pub fn remove(repository: &Repository, folder: &Path, owner: &Lock) -> Result<()> {
    fs::remove_dir_all(folder).if_exists("remove", folder)?;
    let _list = repository.lock_shared_files()?;
    let remove = repository.git(&["worktree", "remove", "--force", "--force", "--", &folder.to_string_lossy()]);
    // Git may never have listed it. If it still does, the next `add` says so.
    let _ = remove.input_file(owner.for_child()?).run();
    Ok(())
}

/// How a worktree differs from its last commit.
pub struct Differences {
    pub created: Vec<String>,
    pub edited: Vec<String>,
}

pub fn differences(worktree: &Path) -> Result<Differences> {
    let listed = Git::in_folder(worktree, &["status", "--porcelain", "-z", "--no-renames", "-uall"]).bytes()?;
    let paths = |is_new: bool| {
        let entries = records(&listed).filter(|record| record.starts_with(b"??") == is_new);
        entries.map(|record| String::from_utf8_lossy(&record[3..]).trim_end_matches('/').to_owned()).collect()
    };
    Ok(Differences { created: paths(true), edited: paths(false) })
}

/// Those with commits that no remote has. A linked worktree has its own clone of each, which goes with it.
pub fn submodules_with_own_commits(worktree: &Path) -> Result<Vec<String>> {
    if !worktree.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let script = r#"test -z "$(git rev-list -1 --branches HEAD --not --remotes --tags)" || echo "$displaypath""#;
    let listed = Git::in_folder(worktree, &["submodule", "--quiet", "foreach", "--recursive", script]).line()?;
    Ok(listed.lines().map(str::to_owned).collect())
}
