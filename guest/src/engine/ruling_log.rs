//! Adds to the project's log of rulings, and closes the findings that it covers.

use std::collections::BTreeMap;

use super::session::Session;
use super::{compare, host, tree};
use crate::change::stays_inside;
use crate::error::Result;
use crate::reply::{Code, Finding};
use crate::rulings::{self, Ruling};
use crate::wit::{Action, Source};

/// Has the host add these to its log, if it keeps one.
pub async fn add(session: &mut Session, rulings: Vec<Ruling>) -> Result<()> {
    if session.rulings.is_some() && !rulings.is_empty() {
        host::perform(session, Action::Rule(rulings::lines(rulings, session.now()))).await?;
        heed(session).await?;
    }
    Ok(())
}

/// Brings the plan's findings up to date with the rulings.
pub async fn heed(session: &mut Session) -> Result<()> {
    let mut findings: Vec<_> = session.history.findings().cloned().collect();
    close_those_ruled_on(session, &mut findings).await?;
    session.history.enter_findings(findings);
    Ok(())
}

pub async fn close_those_ruled_on(session: &mut Session, findings: &mut [Finding]) -> Result<()> {
    let (rulings, plan) = (session.rulings.clone().unwrap_or_default(), session.history.id.clone());
    let doubtful =
        findings.iter_mut().filter(|it| !it.is_settled() && rulings.borrow().needs_code(&plan, it)).collect();
    look_up_code(session, doubtful).await?;
    findings.iter_mut().for_each(|finding| finding.closure = rulings.borrow().closure(&plan, finding));
    Ok(())
}

pub async fn look_up_code(session: &mut Session, findings: Vec<&mut Finding>) -> Result<()> {
    if findings.is_empty() {
        return Ok(());
    }
    let Some(now) = tree::present(session).await? else { return Ok(()) };
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for finding in findings {
        let tree = finding.seen_in.as_ref().unwrap_or(&now.tree).to_string();
        by_file.entry((tree, finding.file.clone())).or_default().push(finding);
    }
    for ((tree, file), findings) in by_file {
        // On another machine that tree may be gone, and the files as they are now are the best guess.
        let is_here = compare::listing(session, &now.base.commit, &tree).await?.is_some();
        let tree = if is_here { tree } else { now.tree.to_string() };
        let contents = match file.filter(|file| stays_inside(file)) {
            Some(file) => host::read(session, &file, Source::Tree(tree.clone())).await?,
            None => None,
        };
        let whole_change = match contents {
            Some(_) => String::new(),
            None => compare::under_review(session, &now.base.commit, &tree).await?.unwrap_or_default().digest(),
        };
        for finding in findings {
            finding.code =
                Some(contents.as_ref().map_or_else(|| Code::of(&whole_change), |it| Code::in_file(it, finding.line)));
        }
    }
    Ok(())
}
