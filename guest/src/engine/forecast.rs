//! Says what a run is about to review, and the most that it can cost.

use super::session::Session;
use super::tree;
use crate::change::Omitted;
use crate::error::Result;
use crate::failure::ATTEMPTS_PER_GENERATION;
use crate::wit::{Correction, Forecast, GateForecast, Role, Step};
use crate::words::Word;

/// Has the next turn carry the forecast, once.
pub async fn announce(session: &mut Session) -> Result<()> {
    if std::mem::replace(&mut session.announced, true) || session.intent.gates.is_empty() {
        return Ok(());
    }
    let base = tree::present(session).await?.map(|now| now.base.revisions).unwrap_or_default();
    let left_out = tree::left_out(session).await?.iter().map(Omitted::view).collect();
    let change = tree::present_change(session).await?;
    let (lines_added, lines_removed) = change.as_ref().map_or((0, 0), |change| change.size());
    let (mut gates, mut most_agent_runs) = (Vec::new(), 0);
    for &gate in &session.intent.gates {
        let Some(step) = session.history.gate(gate).step() else { continue };
        let settings = session.settings.gate(gate);
        let named = |role| session.settings.primary_route(gate, role).ok().map(|route| route.provider);
        let corrector = named(Role::Corrector).filter(|_| session.correction == Correction::Agent);
        let others: Vec<_> = settings.secondary.into_iter().chain(settings.adjudicator).collect();
        let runs = |step: &Step| if step.is_review() { 1 + others.len() as u32 } else { corrector.is_some().into() };
        let ahead = Step::ALL[step as usize..].iter().map(runs).filter(|runs| *runs > 0);
        // An author's correction ends the run, so only one review of each gate is ahead.
        most_agent_runs += ahead.take(if corrector.is_some() { Step::ALL.len() } else { 1 }).sum::<u32>()
            * u32::from(ATTEMPTS_PER_GENERATION);
        gates.push(GateForecast { gate, reviewer: named(Role::Reviewer).unwrap_or_default(), corrector, others });
    }
    let files = change.map_or(0, |change| change.files().len() as u32);
    session.forecast = Some(Forecast {
        plan: session.history.id.clone(),
        base,
        files,
        lines_added,
        lines_removed,
        left_out,
        gates,
        most_agent_runs,
    });
    Ok(())
}
