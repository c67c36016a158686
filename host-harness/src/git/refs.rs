//! What names mean: branches, revisions, merge bases, and the commits in between.

use std::path::Path;

use super::Repository;
use super::command::Git;
use super::running::Running;
use crate::error::Result;
use crate::wit::{Branches, Move, Revision, Span};

const MESSAGES_MAX: usize = 100;
const BRANCHES: [&str; 2] = ["refs/heads/", "refs/remotes/"];

/// The branches at one moment. One listing answers all that a session asks before it first waits.
pub struct Listing(Vec<Ref>);

pub(super) struct Ref {
    pub name: String,
    pub id: String,
    /// Empty unless it is symbolic.
    target: String,
}

impl Listing {
    pub fn take(repository: &Repository) -> Result<Self> {
        Self::take_with(repository, &[])
    }

    /// Also lists the refs with these prefixes.
    pub(super) fn take_with(repository: &Repository, prefixes: &[&str]) -> Result<Self> {
        let command = ["for-each-ref", "--format=%(objectname) %(refname) %(symref)"];
        let listed = repository.git(&[&command, &BRANCHES, prefixes].concat()).line()?;
        let parse = |line: &str| {
            let mut words = line.split(' ').map(str::to_owned);
            Some(Ref { id: words.next()?, name: words.next()?, target: words.next().unwrap_or_default() })
        };
        Ok(Self(listed.lines().filter_map(parse).collect()))
    }

    pub(super) fn below(&self, prefix: &str) -> impl Iterator<Item = &Ref> {
        self.0.iter().filter(move |listed| listed.name.starts_with(prefix))
    }

    /// Those with these names, or with that of the remote's default.
    pub fn branches(&self, names: &[String]) -> Branches {
        let all = || BRANCHES.iter().flat_map(|prefix| self.below(prefix));
        let remote_default = all().find(|branch| branch.name == "refs/remotes/origin/HEAD");
        let default_name = remote_default.and_then(|branch| branch_of(&branch.target));
        let is_wanted = |name: &str| Some(name) == default_name || names.iter().any(|wanted| wanted == name);
        let wanted = all().filter(|branch| branch.target.is_empty() && branch_of(&branch.name).is_some_and(is_wanted));
        Branches {
            refs: wanted.map(|branch| branch.name.clone()).collect(),
            remote_default: remote_default.map(|branch| branch.target.clone()),
        }
    }

    fn is_at(&self, name: &str, commit: &str) -> bool {
        self.0.iter().any(|listed| listed.name == name && listed.id == commit)
    }
}

/// A branch's name, without its remote.
pub fn branch_of(full_ref: &str) -> Option<&str> {
    let [local, remote] = BRANCHES.map(|prefix| full_ref.strip_prefix(prefix));
    local.or_else(|| Some(remote?.split_once('/')?.1))
}

pub fn resolve(repository: &Repository, name: &str) -> Result<Option<Revision>> {
    let Some(commit) = commit_of(repository, name) else { return Ok(None) };
    let full_ref = repository.git(&["rev-parse", "--symbolic-full-name", name]).line()?;
    Ok(Some(Revision { commit, full_ref: full_ref.starts_with("refs/").then_some(full_ref) }))
}

/// Empty where git keeps no reflog.
pub fn moves(repository: &Repository) -> Vec<Move> {
    let log =
        repository.git(&["log", "--walk-reflogs", "-n300", "--no-show-signature", "--format=%H %gs", "HEAD", "--"]);
    let log = log.line().unwrap_or_default();
    let entries = log.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
    entries.map(|(commit, reason)| Move { commit: commit.to_owned(), reason: reason.to_owned() }).collect()
}

pub fn merge_base(repository: &Repository, listing: Option<&Listing>, revisions: &[String]) -> Option<String> {
    // A branch with no commit of its own yet needs no search.
    if let (Some(listing), [commit, others @ ..]) = (listing, revisions)
        && !others.is_empty()
        && others.iter().all(|other| listing.is_at(other, commit))
    {
        return Some(commit.clone());
    }
    let arguments: Vec<_> =
        ["merge-base", "--end-of-options"].into_iter().chain(revisions.iter().map(String::as_str)).collect();
    repository.git(&arguments).line().ok()
}

/// Starts to read the messages that a review will need, while git works its diff out.
pub fn prepare_messages(repository: &Repository, span: Span) {
    if span.before != span.after {
        // If it cannot start, `messages` will say why.
        repository.message_reader.set(start_messages(repository, &span).ok().map(|reader| (span, reader)));
    }
}

/// The messages of the latest commits in `before..after`, oldest first, without merges.
pub fn messages(repository: &Repository, span: &Span) -> Result<Vec<String>> {
    let reader = match repository.message_reader.take() {
        _ if span.before == span.after => return Ok(Vec::new()),
        Some((prepared, reader)) if prepared == *span => reader,
        _ => start_messages(repository, span)?,
    };
    Ok(reader.line()?.split('\0').skip(1).map(|message| message.trim_end().to_owned()).collect())
}

fn start_messages(repository: &Repository, Span { before, after }: &Span) -> Result<Running> {
    let (limit, range) = (format!("--max-count={MESSAGES_MAX}"), format!("{before}..{after}"));
    // Unlike `git log`, this reads none of the user's settings but the encoding.
    let choice = ["rev-list", "--no-merges", "--date-order", "--reverse", &limit];
    let format = ["--no-commit-header", "--encoding=UTF-8", "--format=%x00%B"];
    repository.git(&[&choice[..], &format, &["--end-of-options", &range, "--"]].concat()).start()
}

/// Whether the last commit of another worktree has this file.
pub fn is_committed_in(worktree: &Path, name: &str) -> bool {
    Git::in_folder(worktree, &["cat-file", "-e", &format!("HEAD:{name}")]).run().is_ok()
}

pub fn commit_of(repository: &Repository, revision: &str) -> Option<String> {
    repository
        .git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
        .line()
        .ok()
}
