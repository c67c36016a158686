//! Says what a run is about to do, or would do.

use bytesize::ByteSize;
use console::Style;
use review_budget::wit::{Forecast, GateForecast, Goal, Run, Status};
use review_budget::{Progress, Word, view};

use crate::summary::Summary;
use crate::terminal::{self, counted, escape};
use crate::{Done, wording};

pub fn dry_run(summary: &Summary, run: Run) -> Done {
    let mut forecast = None;
    let outcome = summary.harness.pursue(summary.plan, Goal::DryRun(run), &mut |progress| {
        if let Progress::Forecast(given) = progress {
            forecast = Some(given.clone());
        }
    })?;
    // A run that would launch nothing says why, as it would itself.
    let (Some(forecast), Status::Open) = (forecast, outcome.status) else { return Ok(summary.print(&outcome)) };
    if summary.global.json {
        terminal::json(&view::forecast(&forecast));
    } else {
        let paths: String = forecast.paths.iter().map(|path| format!("  {}\n", escape(path))).collect();
        terminal::out(format!(
            "{}\n\n{paths}\nThis was a dry run: nothing was recorded or launched.",
            describe(&forecast, &Style::new())
        ));
    }
    Ok(0)
}

pub fn describe(forecast: &Forecast, style: &Style) -> String {
    let Forecast { plan, files, lines_added, lines_removed, .. } = forecast;
    let mut rows = vec![
        ("Plan", if forecast.title == *plan { plan.clone() } else { format!("{} ({plan})", forecast.title) }),
        ("Change", format!("{}, +{lines_added} -{lines_removed}, since {}", counted(*files, "file"), base(forecast))),
    ];
    if !forecast.left_out.is_empty() {
        rows.push(("Left out", terminal::left_out(&forecast.left_out)));
    }
    rows.extend(forecast.gates.iter().map(|forecast| ("Gate", gate(forecast))));
    rows.push(("At most", format!("{}, retries included", counted(forecast.most_agent_runs, "agent run"))));
    rows.extend(wording::unmetered(&forecast.unmetered).map(|warning| ("Cost", warning)));
    let row = |(name, text)| format!("{} {}", style.clone().bold().apply_to(format!("{name:<8}")), escape(text));
    rows.into_iter().map(row).collect::<Vec<_>>().join("\n")
}

fn base(forecast: &Forecast) -> &str {
    let base = forecast
        .base
        .first()
        .map_or("", |base| base.trim_start_matches("refs/heads/").trim_start_matches("refs/remotes/"));
    if base.len() >= 40 && base.bytes().all(|byte| byte.is_ascii_hexdigit()) { &base[..12] } else { base }
}

fn gate(forecast: &GateForecast) -> String {
    let GateForecast { gate, reviewer, corrector, others, parts, diff_bytes } = forecast;
    let others = if others.is_empty() { String::new() } else { format!(" with {}", others.join(", ")) };
    let corrector = corrector.as_deref().unwrap_or("the author");
    let (size, parts) = (ByteSize(*diff_bytes).display().si(), counted(*parts, "part"));
    format!("{}, reviewed by {reviewer}{others} and corrected by {corrector}; {size} of diff in {parts}", gate.word())
}
