//! Keeps a built-in CLI from obeying files that the branch supplies.

use std::collections::BTreeSet;

use super::session::Session;
use super::{host, losses, tree};
use crate::change::Difference;
use crate::error::{Result, refuse};
use crate::history::detail::Launch;
use crate::text::some_of;
use crate::wit::{Gate, GateSettings, Role, Source};

/// Refuses a change that has a file which one of these providers would obey, whatever we tell it.
pub async fn require_safe(session: &mut Session, providers: &[String]) -> Result<()> {
    let Some(listing) = tree::present_listing(session).await? else { return Ok(()) };
    for name in providers {
        let Some(agent) = session.settings.provider(name)?.agent() else { continue };
        // An excluded file is obeyed all the same.
        let paths = agent.unsafe_among(listing.all.iter().filter_map(Difference::new_version));
        if !paths.is_empty() {
            refuse!(
                ProviderUnsafe,
                "the change touches {}, which {} would obey, and it has no switch to turn that off",
                some_of(&paths),
                agent.name
            );
        }
    }
    Ok(())
}

/// The files that a gate's CLIs obey, as they are on disk. Git may ignore them, so no snapshot shows
/// whether a corrector wrote one.
pub async fn stamped(session: &mut Session, gate: Gate) -> Vec<(String, Option<String>)> {
    let settings = &session.settings;
    let GateSettings { secondary, adjudicator, .. } = settings.gate(gate);
    let routes = [Role::Reviewer, Role::Corrector].map(|role| settings.primary_route(gate, role));
    let names = routes.into_iter().flatten().map(|route| route.provider).chain(secondary).chain(adjudicator);
    let agents = names.filter_map(|name| settings.provider(&name).ok()?.agent());
    let paths: BTreeSet<_> =
        agents.flat_map(|agent| agent.unsafe_files).filter_map(|it| it.strip_prefix('/')).collect();
    let mut stamped = Vec::new();
    if session.settings.is_versioned() {
        for path in paths {
            stamped.push((path.to_owned(), losses::stamp(session, path).await));
        }
    }
    stamped
}

/// Those of a launch's obeyed files that have been written since.
pub async fn written_since(session: &mut Session, launch: &Launch) -> Vec<String> {
    let mut written = Vec::new();
    for (path, before) in &launch.obeyed {
        if losses::stamp(session, path).await.is_some_and(|now| Some(now) != *before) {
            written.push(path.clone());
        }
    }
    written
}

/// The project's settings for a launch's CLI, as the base has them. With no change, those on disk.
pub async fn base_settings(session: &mut Session, launch: &Launch) -> Result<Option<String>> {
    let agent = session.settings.provider(&launch.route.provider)?.agent();
    let Some(path) = agent.and_then(|agent| agent.base_settings).filter(|_| session.settings.workspace.is_some())
    else {
        return Ok(None);
    };
    let source = launch.subject.as_ref().map_or(Source::Disk, |subject| Source::Tree(subject.base_commit.clone()));
    host::read_text(session, path, source).await
}
