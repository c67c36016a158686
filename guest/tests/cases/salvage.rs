//! What follows a review that timed out.

use crate::prelude::*;

fn salvaging() -> Story {
    Story::on_timeout(OnTimeout::SalvageIfDone)
}

fn commit(story: &Story) -> NewCommit {
    story
        .actions()
        .find_map(|action| if let Action::Commit(commit) = action { Some(commit.clone()) } else { None })
        .unwrap()
}

#[test]
fn verified_work_is_committed_and_its_review_is_still_owed() {
    let mut story = salvaging();
    let outcome =
        story.run([Disappoints, Succeeds, TIMES_OUT.after_writing("notes.md", "").after_writing(CODE, "half")]);
    assert_snapshot!(story.told(), @"
    PlanOpened: opened
    initial VerifyPassed: the verify commands passed
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult CHANGES_REQUESTED: rejected, 1 to fix
    correction1 AttemptStarted: corrector started as corrector
    correction1 CorrectionResult READY_FOR_REVIEW: corrected
    review1 VerifyPassed: the verify commands passed
    review1 AttemptStarted: reviewer started as reviewer
    review1 AttemptFailed TIMED_OUT: reviewer gave no result (timeout): it failed
    > commit tree 2 on 0
    > write deferred-work.md
    > write plan.md
    > archive 1
    review1 ReviewTimeoutSalvage!: committed as commit; the review is still owed, as DW-1
    GateEnded SALVAGED: the gate ended without a review
    = Salvaged, code-review 1+1, launched 3
      Committed as commit. The review is still owed; it is DW-1 in deferred-work.md.
      The reviewer's own edits are not in the commit, and are left in the tree: code.rs, notes.md.
    ");
    assert_eq!(outcome.findings[0].archive_id.as_ref(), Some(&story.world.archive[0].id));
    assert_eq!(story.journal().iter().rev().nth(1).unwrap().findings, outcome.findings);

    let NewCommit { files, message, marker, .. } = commit(&story);
    assert_eq!(files[0].text.as_bytes(), story.world.ledger);
    assert_eq!(files[1].text, story.world.files[SPEC]);
    let texts: String = files.iter().map(|file| format!("[{}]\n{}", file.path, file.text)).collect();
    assert_snapshot!(message.replace(&marker, "MARKER") + &texts, @r#"
    Salvage the verified work of plan-001

    Its code-review review gave no result: it failed.
    The verify commands passed. This is not an approval.

    Review-Owed: code-review review1 of plan-001 (DW-1)
    MARKER
    [deferred-work.md]
    # Deferred work

    ### DW-1: The review of plan-001 at the code-review gate is still owed

    origin: review-timeout-salvage
    location: n/a
    plan: plan-001
    source_spec: plan.md
    gate: code-review
    severity: medium
    attempt: 1f5882dd7499b023dec1e89515c736c3
    reason: The review gave no result: it failed. The verify commands passed, so the work was committed unreviewed.
    uncommitted: ["code.rs","notes.md"]
    status: open
    change: 0..2
    [plan.md]
    ---
    status: done
    ---
    "#);

    assert_eq!(story.play(dispatch(Step::Review2, None), []).status, Status::Salvaged);
    story.world.write("notes.md", "edited");
    assert_eq!(story.status().status, Status::Stale);
}

#[test]
fn a_salvage_archives_a_lanes_advice_unless_it_repeats_an_open_finding() {
    let mut story = salvaging();
    story.use_lanes(&["second"], None);
    let at = |line| json!({"title": "Moved", "file": "a.rs", "line": line});
    let outcome = story.run([rejects(json!([at(12)])), Succeeds, Succeeds, TIMES_OUT, rejects(json!([at(14), "New"]))]);
    assert_snapshot!(listed(&outcome.findings), @r#"
    F-1 archived Medium a.rs:12 "Moved"
    F-2 archived Medium "New"
    "#);
}

#[test]
fn only_a_review_that_ran_out_of_time_or_tokens_is_salvaged_or_deferred() {
    for (policy, ended) in [(OnTimeout::SalvageIfDone, Status::Salvaged), (OnTimeout::Defer, Status::Deferred)] {
        for (fates, status) in [
            (vec![Fails(EndingClass::Killed, Some(Stop::Stall))], ended),
            (vec![CRASHES, TIMES_OUT], ended),
            (vec![CRASHES], Status::Approved),
            (vec![Disappoints, TIMES_OUT], Status::Approved),
        ] {
            assert_eq!(Story::on_timeout(policy).run(fates.clone()).status, status, "{fates:?}");
        }
    }
    for (fates, status) in [([TIMES_OUT, TIMES_OUT], Status::Salvaged), ([CRASHES, TIMES_OUT], Status::Held)] {
        let mut story = salvaging();
        story.gate().salvage_after = Some(2);
        assert_eq!(story.run(fates).status, status);
    }
}

#[test]
fn work_that_is_not_shown_to_be_done_is_retried_and_the_reason_is_told() {
    let entry = |fields: &str| format!("# DW-4\nuncommitted: [\"other.rs\", \"code.rs\"]\n{fields}").into_bytes();
    let cases: [&dyn Fn(&mut Story); 13] = [
        &|story| story.world.write(SPEC, "---\nstatus: draft\n---"),
        &|story| story.world.write(CODE, "failing"),
        &|story| story.settings().spec = None,
        &|story| story.workspace().isolation = Some(Vec::new()),
        &|story| story.workspace().versioned = false,
        &|story| story.world.is_obstructed = true,
        &|story| story.world.ledger = vec![0xff],
        &|story| story.world.ledger = entry("plan: plan-002\norigin: review-timeout-defer"),
        &|story| story.world.ledger = entry("plan: plan-001\norigin: other"),
        &|story| story.world.ledger = entry("plan: plan-001\norigin: review-timeout-defer"),
        &|story| story.world.ledger = entry("origin: review-timeout-salvage\nsource_spec: plan.md"),
        &|story| story.world.ledger = entry("status: done"),
        &|story| story.world.write(SPEC, "---\nstatus: done\n---"),
    ];
    let told = cases.map(|adjust| {
        let mut story = salvaging();
        adjust(&mut story);
        let notes = story.run([TIMES_OUT]).notes;
        let event = story.journal().into_iter().find(|event| event.kind == EventKind::ReviewTimeoutSalvageFailed);
        event.map_or_else(|| notes[0].clone(), |event| event.summary)
    });
    assert_snapshot!(told.join("\n"), @"
    not salvaged: the status in plan.md is `draft`, not `done` or `in-review`
    not salvaged: its verify commands did not pass
    not salvaged: there is no spec, and the run was not started with --done
    not salvaged: it ran in an isolated worktree
    not salvaged: there is no snapshot of it
    not salvaged: refused
    not salvaged: the ledger of deferred work is not UTF-8 text; save it as UTF-8
    not salvaged: code.rs holds edits that were left unreviewed under DW-4
    not salvaged: code.rs holds edits that were left unreviewed under DW-4
    Committed as commit. The review is still owed; it is DW-5 in deferred-work.md.
    Committed as commit. The review is still owed; it is DW-4 in deferred-work.md.
    Committed as commit. The review is still owed; it is DW-5 in deferred-work.md.
    Committed as commit. The review is still owed; it is DW-1 in deferred-work.md.
    ");
}

#[test]
fn with_no_spec_the_callers_word_says_that_the_work_is_done() {
    let mut story = salvaging();
    story.settings().spec = None;
    story.play(run_with(|run| run.done = true), [AsksForDecision]);
    assert_eq!(story.resume([TIMES_OUT]).status, Status::Salvaged);
}

#[test]
fn a_host_that_fails_during_a_salvage_is_an_error() {
    let mut story = salvaging();
    story.replying(Reply::Failed("no".to_owned()), |action| {
        matches!(action, Action::Read(FileRequest { path: _, source: Source::Tree(_) }))
    });
    assert_eq!(story.attempt(run(), [TIMES_OUT]).unwrap_err().code, ErrorCode::HostFailed);
}

#[test]
fn a_spec_or_ledger_outside_the_tree_is_changed_on_disk_and_not_committed() {
    let outside = || {
        let mut story = salvaging();
        (story.settings().spec, story.workspace().ledger) = (Some("/plan.md".to_owned()), "/ledger.md".to_owned());
        story.workspace().scope.reserved = names(&["/plan.md", "/ledger.md"]);
        story.world.write("/plan.md", "---\nstatus: in-review\n---");
        story
    };
    let mut story = outside();
    story.run([TIMES_OUT]);
    assert!(commit(&story).files.is_empty() && story.world.files["/plan.md"].contains("done"));
    assert!(story.world.files["/ledger.md"].contains("DW-1"));
    // A reviewer cannot declare the work done.
    assert_ne!(outside().run([TIMES_OUT.after_writing("/plan.md", "---\nstatus: done\n---")]).status, Status::Salvaged);
}

#[test]
fn the_entry_gets_a_number_that_is_free_on_disk_and_in_the_commit() {
    let mut story = salvaging();
    story.world.write(LEDGER, "# DW-5\n");
    story.world.commit();
    story.world.ledger = "# DW-2\n".into();
    story.run([TIMES_OUT]);
    assert!(
        commit(&story).files[0].text.starts_with("# DW-5\n\n### DW-6")
            && story.world.ledger.starts_with(b"# DW-2\n\n### DW-6")
    );
}

#[test]
fn a_salvage_that_a_crash_cut_short_is_finished() {
    let mut story = salvaging();
    story.crash_after("salvage_prepared", run(), [TIMES_OUT]);
    assert_eq!((story.run([]).status, story.world.commits.len()), (Status::Salvaged, 1));
}
