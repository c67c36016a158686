//! What must hold of any input to each parser. Each check panics if it does not.

use std::sync::Arc;

use review_budget_guest::wit::*;
use review_budget_guest::{Survey, Transcript, archive, ledger as ledger_file, spec};
use sha2::{Digest, Sha256};

use super::agent::{Fate, answer};
use super::requests::{NO_LIMITS, dispatch, resume, run, settings};
use super::settings::OnTimeout;
use super::world::{PLAN, World};

/// A history reads the same in any chunks, and running it stays within the budget.
pub fn history(input: &[u8]) {
    let mut world = World::new(settings(OnTimeout::SalvageIfDone, 1));
    world.provenance.pipeline_id = Some(PLAN.to_owned());
    let chunk_bytes = 1 + input.len() % 97;
    let survey = |chunk_bytes| {
        let mut survey = Survey::default();
        input.chunks(chunk_bytes).for_each(|chunk| survey.read(chunk));
        survey.finish()
    };
    assert_eq!(survey(chunk_bytes), survey(usize::MAX));
    let status = |chunk_bytes| world.status(&mut world.load_chunks(input.chunks(chunk_bytes)));
    assert_eq!(status(chunk_bytes), status(usize::MAX));

    // Without a valid chain, an edit would never get past the first check.
    (world.rows, world.provenance.head) = chained(&String::from_utf8_lossy(input));
    let Ok(outcome) = world.pursue(Goal::Recover(Repair::Apply), |_| Fate::Disappoints) else { return };
    let goal = outcome.hold.and_then(|hold| hold.id).map_or_else(run, |id| resume(&id, true));
    drop(world.pursue(goal, |_| Fate::Disappoints));
    for gate in [Gate::Critic, Gate::CodeReview, Gate::Security, Gate::Qa] {
        assert!(world.attempts.iter().filter(|attempt| attempt.job.gate == Some(gate)).count() <= 5);
    }
}

/// The rows, with each `"prev":""` filled in, and their head.
pub fn chained(text: &str) -> (Vec<Arc<str>>, Option<Head>) {
    let (mut rows, mut hash) = (Vec::new(), Default::default());
    for line in
        text.lines().map(|line| line.trim_start_matches('\u{feff}').trim_ascii()).filter(|line| !line.is_empty())
    {
        let link: &sha2::digest::Output<Sha256> = &hash;
        let row = line.replace(r#""prev":"""#, &format!(r#""prev":"{link:x}""#));
        hash = Sha256::new().chain_update(hash).chain_update(&row).finalize();
        rows.push(format!("{row}\n").into());
    }
    let head = Head { rows: rows.len() as u32, hash: format!("{hash:x}") };
    (rows, Some(head))
}

/// Output ends the same in any chunks. Standard error follows the first zero byte.
pub fn stream(input: &[u8]) {
    let mut channels = input.splitn(2, |byte| *byte == 0);
    let (stdout, stderr) = (channels.next().unwrap_or_default(), channels.next().unwrap_or_default());
    let exits =
        [(Some(0), None), (Some(1), None), (Some(173), None), (None, Some(Stop::Timeout)), (None, Some(Stop::Fault))];
    let (code, stop) = exits[input.len() % exits.len()];
    let clocks = [(1_800_000_000_000, 3600), (0, i32::MIN), (u64::MAX, i32::MAX)];
    let (unix_ms, utc_offset_seconds) = clocks[input.len() % clocks.len()];
    for format in review_budget_guest::formats() {
        let read = |chunk_bytes| {
            let limits = Limits { tokens: Some(1000), cost_usd: Some(1.0), ..NO_LIMITS };
            let mut transcript =
                Transcript::new(&format, limits, true, vec![("API_KEY".into(), "made-up-value".into())]);
            stdout.chunks(chunk_bytes).for_each(|chunk| transcript.feed(Channel::Stdout, chunk));
            stderr.chunks(chunk_bytes).for_each(|chunk| transcript.feed(Channel::Stderr, chunk));
            let exit = Exit { code, signal: None, stop, elapsed_ms: unix_ms };
            (transcript.watch(unix_ms), transcript.finish(exit, Moment { unix_ms, utc_offset_seconds }))
        };
        let (progress, ending) = read(usize::MAX);
        assert!(!ending.reason.contains(char::is_control) && !progress.activity.contains(char::is_control));
        assert_eq!(read(1 + input.len() % 13), (progress, ending));
    }
}

/// Only a ROUTING block approves, and a corrector may say anything.
pub fn routing(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut world = World::new(settings(OnTimeout::Retry, 1));
    if review(&mut world.clone(), &text).status == Status::Approved {
        assert!(text.contains(['<', '＜']) && text.to_ascii_lowercase().contains("routing"));
    }
    let fate = |job: &Job| match job.step {
        Some(Step::Initial) => Fate::Disappoints,
        Some(Step::Correction1) => Fate::Says(text.to_string()),
        _ => Fate::Succeeds,
    };
    world.pursue(run(), fate).expect("no answer is an error");
}

/// No findings turn a rejection into an approval, and no SARIF report approves what it blocks.
pub fn findings(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut settings = settings(OnTimeout::Retry, 1);
    let mut world = World::new(settings.clone());
    let fate = |job: &Job| Fate::Says(answer(&text, if job.role == Role::Reviewer { "REJECTED" } else { "COMPLETE" }));
    let outcome = world.pursue(run(), fate).expect("no answer is an error");
    assert!(matches!(outcome.status, Status::ClosedWithTbr | Status::Held), "{outcome:?}");
    assert_is_filed(&world, &outcome);

    settings.providers[0].format = Some("sarif".into());
    review(&mut World::new(settings), &text);
}

fn review(world: &mut World, text: &str) -> Outcome {
    let mut pursue = |goal| world.pursue(goal, |_| Fate::Says(text.to_owned())).expect("no answer is an error");
    pursue(Goal::Open);
    let outcome = pursue(dispatch(Step::Initial, None));
    let is_blocked = outcome.findings.iter().any(|finding| finding.state == FindingState::Active);
    assert!(!(outcome.status == Status::Approved && is_blocked));
    assert_is_filed(world, &outcome);
    outcome
}

/// The findings can be read back from the history, and those that are archived from the archive.
fn assert_is_filed(world: &World, outcome: &Outcome) {
    assert_eq!(world.status(&mut world.load()).expect("the history is sound").findings, outcome.findings);
    for finding in outcome.findings.iter().filter(|finding| finding.state == FindingState::Archived) {
        let item =
            world.archive.iter().find(|item| Some(&item.id) == finding.archive_id.as_ref()).expect("it is filed");
        let entry = archive::read(item.text.as_bytes(), item.details.as_deref().map(str::as_bytes));
        assert_eq!(entry.expect("the item can be read").id, item.id);
        assert_eq!(archive::index_line(item.text.as_bytes()).expect("the item can be listed").lines().count(), 1);
    }
}

/// Moving a spec forward changes one line, and makes it done.
pub fn frontmatter(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let moved = spec::moved_forward(&text);
    assert_eq!(moved.is_some(), spec::status(&text).as_deref() == Some("in-review"));
    let Some(moved) = moved else { return };
    assert_eq!(spec::status(&moved).as_deref(), Some("done"));
    assert_eq!(spec::recommends_followup(&moved), spec::recommends_followup(&text));
    let (before, after): (Vec<_>, Vec<_>) = (text.split('\n').collect(), moved.split('\n').collect());
    assert_eq!(before.len(), after.len());
    assert_eq!(before.iter().zip(&after).filter(|(before, after)| before != after).count(), 1);
}

/// Resolving closes that one entry, and deferring twice adds one entry at most.
pub fn ledger(input: &[u8]) {
    let Ok(entries) = ledger_file::read(input) else { return };
    let mut world = World::new(settings(OnTimeout::Defer, 1));
    if let Some(first) = entries.first().filter(|first| first.open) {
        let resolved = ledger_file::resolve(input, first, world.now).ok().flatten().expect("the entry exists");
        let expected = [&[Entry { open: false, ..first.clone() }], &entries[1..]].concat();
        assert_eq!(ledger_file::read(resolved.as_bytes()), Ok(expected));
    }
    world.ledger = input.to_vec();
    let after = defer_twice(&mut world);
    assert!(after.len() <= entries.len() + 1);
    if let Some(added) = after.get(entries.len()) {
        assert_eq!(after[..entries.len()], entries);
        assert!(entries.iter().all(|entry| entry.id != added.id), "{} is used twice", added.id);
    }
    assert!(after.iter().any(|entry| entry.open && entry.origin == "review-timeout-defer"));
}

/// Returns the ledger's entries afterwards.
pub fn defer_twice(world: &mut World) -> Vec<Entry> {
    let hold = world.pursue(run(), |_| Fate::TIMES_OUT).expect("it is deferred").hold.expect("it is deferred");
    let outcome = world.pursue(resume(&hold.id.expect("a person sees it"), true), |_| Fate::TIMES_OUT);
    assert_eq!(outcome.expect("it is deferred again").status, Status::Deferred);
    ledger_file::read(&world.ledger).expect("the ledger can be read")
}
