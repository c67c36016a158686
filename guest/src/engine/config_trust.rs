//! A branch does not choose its own review: settings that its commits bring need a person's yes.

use super::session::Session;
use super::{base, compare, host, tree};
use crate::change::Difference;
use crate::change::base::{configured, is_usual};
use crate::error::{Result, refuse};
use crate::model::CommitId;
use crate::text::sha256;
use crate::wit::{Configuration, ErrorCode, Source};

pub async fn require_trusted_configuration(session: &mut Session) -> Result<()> {
    refuse_any(untrusted_configuration(session).await?)
}

/// Goes by the last commit alone, since a snapshot would make ordinary work wait for a review in the same tree.
pub async fn require_trusted_commit(session: &mut Session) -> Result<()> {
    let Some(configuration) = in_doubt(session) else { return Ok(()) };
    let Some(head) = base::resolve(session, "HEAD").await? else { return Ok(()) };
    let head = CommitId::from(head.commit);
    refuse_any(brought_by_commits(session, configuration, &head, &head).await?)
}

/// The file of settings that the change's commits have touched, unless a person accepts it as it is.
pub async fn untrusted_configuration(session: &mut Session) -> Result<Option<String>> {
    let Some(configuration) = in_doubt(session) else { return Ok(None) };
    let Some(now) = tree::on_disk(session).await? else { return Ok(None) };
    brought_by_commits(session, configuration, &now.commit, &now.tree).await
}

fn refuse_any(untrusted: Option<String>) -> Result<()> {
    if let Some(path) = untrusted {
        refuse!(
            ConfigurationUntrusted,
            "this branch's commits add or alter {path}, which chooses its reviewers and names commands that run as you"
        );
    }
    Ok(())
}

/// The configuration, unless a person accepts it or no commit could have brought it.
fn in_doubt(session: &Session) -> Option<Configuration> {
    let configuration = &session.settings.workspace.as_ref().filter(|workspace| workspace.versioned)?.configuration;
    // Whoever started the plan's last attempt under this text has accepted it.
    (!configuration.agreed && !is_as_last_run(session) && !configuration.paths.is_empty())
        .then(|| configuration.clone())
}

/// Whether the plan's last attempt ran under the very text that is in force now.
pub fn is_as_last_run(session: &Session) -> bool {
    let both = session.history.guarded().first().zip(session.settings.workspace.as_ref());
    both.is_some_and(|((_, digest), workspace)| *digest == workspace.configuration.digest)
}

async fn brought_by_commits(
    session: &mut Session,
    configuration: Configuration,
    head: &CommitId,
    tree: &str,
) -> Result<Option<String>> {
    if let Some(path) = configuration.borrowed
        && !is_on_base_branch(session, &path, head, &configuration.digest).await?
    {
        return Ok(Some(format!("{path} (in the main worktree)")));
    }
    let Some(bases) = independent_bases(session, head).await? else {
        // Nothing shows where the branch's own commits begin, so any of them may have brought it.
        for path in configuration.paths {
            if host::read(session, &path, Source::Tree(head.to_string())).await?.is_some() {
                return Ok(Some(path));
            }
        }
        return Ok(None);
    };
    for base in bases {
        // The user may have put the base's text back, without a commit.
        if touched(session, &configuration.paths, &base, tree).await?.is_some()
            && let Some(path) = touched(session, &configuration.paths, &base, head).await?
        {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Whether a copy of the repository's own base branch has this very text.
async fn is_on_base_branch(session: &mut Session, path: &str, head: &CommitId, digest: &str) -> Result<bool> {
    for revision in base::branch(session, head, None).await.map(|base| base.revisions).unwrap_or_default() {
        if host::read(session, path, Source::Tree(revision)).await?.is_some_and(|text| sha256(text) == digest) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The plan's base and, if the settings name an unusual one, the repository's own: a branch could
/// name itself. `None` if there is none.
async fn independent_bases(session: &mut Session, head: &CommitId) -> Result<Option<Vec<CommitId>>> {
    let named = session.settings.base_branch.as_deref().map(configured);
    let is_doubtful = named.is_some_and(|name| !is_usual(name) || session.call.branch.as_deref() == Some(name));
    // A selection starts where it likes, and the branch's earlier commits may have brought the settings.
    let is_selection = session.call.selection.is_some();
    let mut bases =
        vec![if is_selection { base::of_branch(session, head).await } else { base::of_plan(session, head).await }];
    if is_doubtful && (is_selection || session.settings.base.is_none()) {
        bases.push(base::branch(session, head, None).await);
    }
    match bases.into_iter().map(|base| Ok(base?.commit)).collect::<Result<Vec<_>>>() {
        Err(error) if matches!(error.code, ErrorCode::BaseUnknown | ErrorCode::BaseMissing) => Ok(None),
        bases => bases.map(Some),
    }
}

async fn touched(session: &mut Session, paths: &[String], before: &str, after: &str) -> Result<Option<String>> {
    let listing = compare::known_listing(session, before, after).await?;
    // Some file systems take another letter case for the same name.
    let mut names = listing.all.iter().flat_map(Difference::versions).map(|version| version.path.name());
    Ok(names.find(|name| paths.iter().any(|path| path.eq_ignore_ascii_case(name))))
}
