//! The commit of a salvage or a correction.
//!
//! `git commit` would move the branch before anyone could check what the hooks made of it. So the
//! hooks are run here, in git's own order and on a scratch index, and the branch moves last.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Repository, ScratchIndex, as_path, nul_separated, records};
use super::{diff, refs};
use crate::error::{Error, IoContext, Result};
use crate::sys::{OWN_COMMIT_VARIABLE, durable};
use crate::wit::{NewCommit, Span};

/// Runs a command with more environment variables; `Err` has the reason if it does not succeed.
pub type Runner<'a> = dyn FnMut(Vec<String>, Vec<(String, String)>) -> Result<std::result::Result<(), String>> + 'a;

/// The commit's id, or why there is none.
pub fn commit(
    repository: &Repository,
    wanted: &NewCommit,
    run: &mut Runner,
) -> Result<std::result::Result<String, String>> {
    let commit = match made_already(repository, wanted) {
        Some(commit) => commit,
        None => match make(repository, wanted, run) {
            Ok(Ok(commit)) => commit,
            // An orphan of a killed session may have moved the branch just now.
            _ if let Some(commit) = made_already(repository, wanted) => commit,
            Err(error @ Error::Git { .. }) => return Ok(Err(error.to_string())),
            refused => return refused,
        },
    };
    durable::checkpoint().or_cannot("update", Path::new("the index"))?;
    let paths = diff::changed_paths(repository, &Span { before: wanted.parent.clone(), after: commit.clone() }, &[])?;
    if !paths.is_empty() {
        repository
            .git(&["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD"])
            .input(nul_separated(&paths))
            .run()?;
    }
    Ok(Ok(commit))
}

fn staged_among_its_files(repository: &Repository, wanted: &NewCommit) -> Result<Option<PathBuf>> {
    let staged = repository.git(&["diff-index", "--cached", "--name-only", "-z", &wanted.parent, "--"]).bytes()?;
    let staged: HashSet<_> = records(&staged).collect();
    let changed =
        diff::changed_paths(repository, &Span { before: wanted.parent.clone(), after: wanted.tree.clone() }, &[])?;
    Ok(changed.iter().find(|path| staged.contains(&path[..])).map(|path| as_path(path).to_owned()))
}

fn made_already(repository: &Repository, wanted: &NewCommit) -> Option<String> {
    let (pattern, range) = (format!("--grep={}", wanted.marker), format!("{}..HEAD", wanted.parent));
    repository
        .git(&["rev-list", "--max-count=1", "--fixed-strings", &pattern, &range])
        .line()
        .ok()
        .filter(|commit| !commit.is_empty())
}

fn make(repository: &Repository, wanted: &NewCommit, run: &mut Runner) -> Result<std::result::Result<String, String>> {
    let is_interrupted = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"]
        .iter()
        .any(|name| repository.git_dir.join(name).exists());
    if is_interrupted || refs::commit_of(repository, "HEAD").as_ref() != Some(&wanted.parent) {
        return Ok(Err("the branch moved during the review, or a merge or rebase is under way".to_owned()));
    }
    if wanted.spares_staged
        && let Some(path) = staged_among_its_files(repository, wanted)?
    {
        return Ok(Err(format!("you have staged edits of {}", path.display())));
    }
    let index = ScratchIndex::of(repository, &repository.worktree, &wanted.tree)?;
    index.remove(&wanted.omit)?;
    for file in &wanted.files {
        let id =
            repository.git(&["hash-object", "-w", "--stdin", "--no-filters"]).input(file.text.as_bytes()).line()?;
        let listed = index.git(&["ls-files", "--stage", "--", &file.path]).line()?;
        index.set(&[format!("{} {id}\t{}", listed.get(..6).unwrap_or("100644"), file.path).into_bytes()])?;
    }
    let tree = index.tree()?;
    index.git(&["update-index", "-q", "--refresh"]).run()?;

    let message_path = index.folder.path().join("COMMIT_EDITMSG");
    durable::swap(&message_path, wanted.message.as_bytes())?;
    let message = message_path.to_string_lossy();
    let mut hook = |name: &str, arguments: &[&str], index: &Path| {
        let command = ["git"]
            .into_iter()
            .chain(repository.settings.iter().flat_map(|setting| ["-c", setting]))
            .chain(["hook", "run", "--ignore-missing", name, "--"])
            .chain(arguments.iter().copied())
            .map(str::to_owned);
        let environment = vec![
            ("GIT_INDEX_FILE".to_owned(), index.to_string_lossy().into()),
            ("GIT_EDITOR".to_owned(), ":".to_owned()),
            (OWN_COMMIT_VARIABLE.to_owned(), "1".to_owned()),
        ];
        run(command.collect(), environment)
    };
    let arguments = [&*message, "message"];
    for (name, arguments) in
        [("pre-commit", &arguments[..0]), ("prepare-commit-msg", &arguments), ("commit-msg", &arguments[..1])]
    {
        if let Err(reason) = hook(name, arguments, &index.path())? {
            return Ok(Err(format!("the {name} hook refused the commit: {reason}")));
        }
    }
    // A hook may add to the message, as Gerrit's does. It may not take our trailers away.
    let text = String::from_utf8_lossy(&durable::read(&message_path)?.unwrap_or_default()).into_owned();
    let mut trailers = wanted.message.rsplit("\n\n").next().unwrap_or_default().lines();
    if index.tree()? != tree || !trailers.all(|trailer| text.contains(trailer)) {
        return Ok(Err("a hook altered the commit".to_owned()));
    }

    let signs = repository.git(&["config", "--type=bool", "commit.gpgSign"]).line().is_ok_and(|value| value == "true");
    let signing = if signs { "--gpg-sign" } else { "--no-gpg-sign" };
    let commit = repository.git(&["commit-tree", signing, "-p", &wanted.parent, &tree]).input(text).line()?;
    durable::checkpoint().or_cannot("move", Path::new("the branch"))?;
    repository.git(&["update-ref", "-m", "review-budget: commit", "HEAD", &commit, &wanted.parent]).run()?;
    // As in git, this hook has no say in the result.
    let _ = hook("post-commit", &[], &index.path())?;
    Ok(Ok(commit))
}
