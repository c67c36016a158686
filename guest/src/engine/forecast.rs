//! Says what a run is about to review, and the most that it can cost.

use strum::VariantArray;

use super::session::Session;
use super::{diffs, dismissals, providers, selection, tree};
use crate::change::Omitted;
use crate::error::Result;
use crate::failure::ATTEMPTS_PER_GENERATION;
use crate::history::detail::Extent;
use crate::prompt;
use crate::wit::{Correction, Forecast, Gate, GateForecast, Role, Step};

/// Has the next turn carry the forecast, once. Refuses a change that some gate could not review.
pub async fn announce(session: &mut Session) -> Result<()> {
    let (Extent::Run(planned), true) = (session.call.intent.extent.clone(), session.news.lacks_forecast()) else {
        return Ok(());
    };
    let has_cost_ceiling = providers::look_ahead(session).await.funds_usd.is_some();
    let (mut gates, mut most_agent_runs, mut unmetered) = (Vec::new(), 0, Vec::new());
    for &gate in &planned {
        if let Some(step) = session.history.gate(gate).step()
            && !dismissals::is_overruled(session, gate).await?
        {
            let forecast = of_gate(session, gate, step).await?;
            most_agent_runs += most_runs(&forecast, step);
            gates.push(forecast);
            let settings = session.settings.gate(gate);
            let is_bounded = has_cost_ceiling || settings.limits.cost_usd.is_some();
            for provider in settings.everyone().filter(|provider| is_bounded && provider.hides_its_cost()) {
                if !unmetered.contains(&provider.name) {
                    unmetered.push(provider.name.clone());
                }
            }
        }
    }
    let change = tree::present_change(session).await?.unwrap_or_default();
    let (lines_added, lines_removed) = change.size();
    let forecast = Forecast {
        plan: session.history.id.to_string(),
        title: selection::title(session),
        base: tree::present(session).await?.map(|now| now.base.revisions).unwrap_or_default(),
        files: change.files().len() as u32,
        paths: change.files().iter().map(|file| file.difference.path().name()).collect(),
        lines_added,
        lines_removed,
        left_out: tree::left_out(session, &planned).await?.iter().map(Omitted::view).collect(),
        gates,
        most_agent_runs,
        unmetered,
    };
    session.news.announce(forecast);
    Ok(())
}

async fn of_gate(session: &mut Session, gate: Gate, step: Step) -> Result<GateForecast> {
    let settings = session.settings.gate(gate);
    // A dispatch that has begun keeps its provider.
    let begun = session.history.gate(gate).open.as_ref().and_then(|dispatch| dispatch.route.as_ref());
    let [reviewer, corrector] = [Role::Reviewer, Role::Corrector].map(|role| match begun {
        Some(route) if role == step.role() => session.settings.providers.named(&route.provider).ok(),
        _ => providers::best(session, gate, role).ok(),
    });
    let (mut parts, mut diff_bytes) = (1, 0);
    if let Some(subject) = tree::subject(session).await? {
        let review = Step::VARIANTS[step as usize..].iter().copied().find(|step| step.is_review()).unwrap_or(step);
        let findings: Vec<_> = session.history.gate(gate).tracker.open().cloned().collect();
        let reading = diffs::gather(session, gate, review, &subject).await?.for_review(&findings);
        diff_bytes = reading.bytes() as u64;
        if reviewer.as_ref().is_some_and(|reviewer| reviewer.format.is_agent()) {
            parts = prompt::split(reading.passages, settings.part_bytes_max)?.len() as u32;
        }
    }
    let corrector = if session.call.correction == Correction::Agent { corrector } else { None };
    Ok(GateForecast {
        gate,
        reviewer: reviewer.map(|provider| provider.name.clone()).unwrap_or_default(),
        corrector: corrector.map(|provider| provider.name.clone()),
        others: settings.lanes().map(|provider| provider.name.clone()).collect(),
        parts,
        diff_bytes,
    })
}

fn most_runs(gate: &GateForecast, step: Step) -> u32 {
    let runs = |step: &Step| {
        if step.is_review() { gate.parts + gate.others.len() as u32 } else { gate.corrector.is_some().into() }
    };
    let ahead = Step::VARIANTS[step as usize..].iter().map(runs).filter(|runs| *runs > 0);
    // An author's correction ends the run, so only one review of each gate is ahead.
    let steps = if gate.corrector.is_some() { Step::VARIANTS.len() } else { 1 };
    ahead.take(steps).sum::<u32>() * u32::from(ATTEMPTS_PER_GENERATION)
}
