//! Keeps a built-in CLI from obeying files that the branch supplies.

use super::session::Session;
use crate::change::Difference;
use crate::error::{Result, refuse};
use crate::history::detail::Launch;
use crate::text::some_of;
use crate::wit::Source;

/// Refuses a change that has a file which one of these providers would obey, whatever we tell it.
pub async fn require_safe(session: &mut Session, providers: &[String]) -> Result<()> {
    let Some(listing) = session.present_listing().await? else { return Ok(()) };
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

/// The project's settings for a launch's CLI, as the base has them. With no change, those on disk.
pub async fn base_settings(session: &mut Session, launch: &Launch) -> Result<Option<String>> {
    let agent = session.settings.provider(&launch.route.provider)?.agent();
    let Some(path) = agent.and_then(|agent| agent.base_settings).filter(|_| session.settings.workspace.is_some())
    else {
        return Ok(None);
    };
    let source = launch.subject.as_ref().map_or(Source::Disk, |subject| Source::Tree(subject.base_commit.clone()));
    session.read_text(path, source).await
}
