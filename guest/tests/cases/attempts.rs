//! Failures, retries, holds, and going on after a crash.

use crate::prelude::*;

#[test]
fn each_failure_is_retried_or_held_and_says_what_to_mend() {
    let cut_short =
        |code| Ends(Ending { class: EndingClass::IncompleteStream, ..completed(String::new(), code) }.into());
    let mut fates = Fate::all().split_off(5);
    fates.extend([cut_short(0), Fails(EndingClass::TurnLimit, Some(Stop::OverBudget))]);
    let told = fates.into_iter().filter(|fate| *fate != ABORTED).map(|fate| {
        let mut story = Story::new();
        let outcome = story.world.pursue(run(), |_| fate.clone()).unwrap();
        let failure = story.journal().into_iter().find(|event| event.kind == EventKind::AttemptFailed).unwrap();
        let waited_ms = story.world.now.unix_ms - NOW.unix_ms;
        format!(
            "{}x {} after {waited_ms} ms: {}",
            story.world.attempts.len(),
            failure.code.unwrap(),
            outcome.hold.unwrap().reason
        )
    });
    assert_snapshot!(told.collect::<Vec<_>>().join("\n"), @"
    2x MALFORMED_COMPLETION after 0 ms: The reviewer reviewer failed (malformed): it failed.
    2x FAILED_TO_RUN after 0 ms: The reviewer reviewer failed (transient): it failed.
    2x TURN_LIMIT_HIT after 0 ms: The reviewer reviewer failed (turn-limit): it failed.
    1x FAILED_TO_RUN after 0 ms: The reviewer reviewer failed (auth): it failed. Log in to it or set its key.
    2x FAILED_TO_RUN after 5000 ms: The reviewer reviewer failed (rate-limit): it failed. Wait for the limit to lift.
    1x FAILED_TO_RUN after 0 ms: The reviewer reviewer failed (quota): it failed. Add credit or wait for the limit to lift.
    2x FAILED_TO_RUN after 0 ms: The reviewer reviewer failed (transient): it failed.
    1x FAILED_TO_RUN after 0 ms: The reviewer reviewer failed (input-too-large): it failed. Exclude large files or choose a model with more context.
    1x FAILED_TO_RUN after 0 ms: The reviewer reviewer failed (configuration): it failed. Mend its command, model or settings.
    2x FAILED_TO_RUN after 0 ms: The reviewer reviewer failed (transient): it failed.
    2x TIMED_OUT after 0 ms: The reviewer reviewer failed (timeout): it failed.
    2x TIMED_OUT after 0 ms: The reviewer reviewer failed (stall): it failed.
    2x TIMED_OUT after 0 ms: The reviewer reviewer failed (over-budget): it failed.
    2x FAILED_TO_RUN after 0 ms: The reviewer reviewer failed (transient): it failed.
    2x FAILED_TO_RUN after 0 ms: The reviewer reviewer failed (died): it failed.
    2x FAILED_TO_RUN after 60000 ms: The reviewer reviewer failed (quota): it failed. Add credit or wait for the limit to lift.
    1x FAILED_TO_RUN after 0 ms: The reviewer reviewer failed (rate-limit): it failed. Wait for the limit to lift.
    2x FAILED_TO_START_TRANSIENT after 0 ms: The reviewer reviewer failed (launch): it could not start: no process.
    1x FAILED_TO_RUN after 0 ms: The reviewer reviewer failed (configuration): it could not start: no process. Mend its command, model or settings.
    2x MALFORMED_COMPLETION after 0 ms: The reviewer reviewer failed (malformed): .
    2x TIMED_OUT after 0 ms: The reviewer reviewer failed (over-budget): it failed.
    ");
}

#[test]
fn a_failure_costs_no_round_and_a_resume_is_one_more_generation() {
    let mut story = Story::new();
    let hold = story.run([CRASHES, Disappoints, CRASHES, CRASHES]).hold.unwrap();
    assert_eq!(
        (hold.kind, hold.gate, hold.step),
        (HoldKind::EssentialHold, Some(Gate::CodeReview), Some(Step::Correction1))
    );
    story.run([]);
    story.resume([CRASHES, CRASHES]);
    story.resume([]);
    assert_snapshot!(story.told(), @"
    PlanOpened: opened
    initial AttemptStarted: reviewer started as reviewer
    initial AttemptFailed FAILED_TO_RUN: reviewer gave no result (transient): it failed
    initial ReviewRetry: retrying; the failure cost no round
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult CHANGES_REQUESTED: rejected, 1 to fix
    correction1 AttemptStarted: corrector started as corrector
    correction1 AttemptFailed FAILED_TO_RUN: corrector gave no result (transient): it failed
    correction1 ReviewRetry: retrying; the failure cost no round
    correction1 AttemptStarted: corrector started as corrector
    correction1 AttemptFailed FAILED_TO_RUN: corrector gave no result (transient): it failed
    correction1 Hold ESSENTIAL_HOLD!: The corrector corrector failed (transient): it failed.
    = Held, code-review 1+0 next correction1, launched 4
    = Held, code-review 1+0 next correction1, launched 0
    correction1 Resumed: a person resumed the hold
    correction1 AttemptStarted: corrector started as corrector
    correction1 AttemptFailed FAILED_TO_RUN: corrector gave no result (transient): it failed
    correction1 ReviewRetry: retrying; the failure cost no round
    correction1 AttemptStarted: corrector started as corrector
    correction1 AttemptFailed FAILED_TO_RUN: corrector gave no result (transient): it failed
    correction1 Hold ESSENTIAL_HOLD!: The corrector corrector failed (transient): it failed.
    = Held, code-review 1+0 next correction1, launched 2
    correction1 Resumed: a person resumed the hold
    correction1 AttemptStarted: corrector started as corrector
    correction1 CorrectionResult READY_FOR_REVIEW: corrected
    review1 AttemptStarted: reviewer started as reviewer
    review1 ReviewResult APPROVED: approved, 1 fixed
    GateEnded APPROVED: the gate is approved
    = Approved, mergeable, code-review 2+1, launched 2
    ");
    let ordinals: Vec<_> = story.world.attempts.iter().map(|attempt| &*attempt.job.environment[1].1).collect();
    assert_eq!(ordinals, ["0", "1", "0", "1", "0", "1", "0", "0"]);
    assert!(story.world.rows.iter().any(|row| row.contains(r#""physicalGeneration":2"#)));
}

#[test]
fn the_wait_for_a_limit_is_bounded_by_the_settings() {
    let launches = |max_wait_ms, fate: Fate| {
        let mut story = Story::new();
        story.settings().max_wait_ms = Some(max_wait_ms);
        let outcome = story.world.pursue(run(), |_| fate.clone()).unwrap();
        (
            outcome.launched,
            story.world.now.unix_ms - NOW.unix_ms,
            outcome.hold.unwrap().reset_at.map(|at| at - NOW.unix_ms),
        )
    };
    assert_eq!(launches(1000, IsLimited(EndingClass::Quota, 1000)), (2, 1000, Some(2000)));
    assert_eq!(launches(1000, IsLimited(EndingClass::Quota, 1001)), (1, 0, Some(1001)));
    assert_eq!(launches(1000, Fails(EndingClass::RateLimit, None)), (2, 1000, None));
}

#[test]
fn an_abort_spends_an_ordinal_only_if_something_was_launched() {
    let mut story = Story::opened();
    story.replying(Reply::Interrupted, |action| matches!(action, Action::Prepare(_))).run([]);
    story.run([ABORTED]);
    story.run([ABORTED]);
    story.run([]);
    story.replying(Reply::Interrupted, |action| matches!(action, Action::Wait(Some(_))));
    story.resume([Fails(EndingClass::RateLimit, None)]);
    assert_snapshot!(story.told(), @"
    = Aborted, code-review 0+0 next initial, launched 0
    initial AttemptStarted: reviewer started as reviewer
    initial AttemptFailed FAILED_TO_RUN: reviewer gave no result (aborted): it failed
    = Aborted, code-review 0+0 next initial, launched 1
    initial ReviewRetry: retrying; the failure cost no round
    initial AttemptStarted: reviewer started as reviewer
    initial AttemptFailed FAILED_TO_RUN: reviewer gave no result (aborted): it failed
    = Aborted, code-review 0+0 next initial, launched 1
    initial Hold PRIMARY_REVIEW_UNAVAILABLE!: The reviewer reviewer failed (aborted): it failed.
    = Held, code-review 0+0 next initial, launched 0
    initial Resumed: a person resumed the hold
    initial AttemptStarted: reviewer started as reviewer
    initial AttemptFailed FAILED_TO_RUN: reviewer gave no result (rate-limit): it failed
    > wait 5000 ms
    = Aborted, code-review 0+0 next initial, launched 1
    ");
}

#[test]
fn a_host_that_fails_or_errs_is_an_error_and_no_result() {
    let failed = || Reply::Failed("no".to_owned());
    let stranger =
        Reply::Ended(EndedJob { token: "stranger".to_owned(), ending: completed(answer("", "APPROVED"), 0) });
    let cases: [(Reply, Picks); 7] = [
        (failed(), |action| matches!(action, Action::Prepare(_))),
        (failed(), |action| matches!(action, Action::Start(_))),
        (failed(), |action| matches!(action, Action::Proceed)),
        (failed(), |action| matches!(action, Action::Wait(_))),
        (stranger, |action| matches!(action, Action::Wait(_))),
        (Reply::Interrupted, |action| matches!(action, Action::Wait(_))),
        (
            Reply::Audited(Audit { project_unchanged: false, configuration: Vec::new(), tampered: Vec::new() }),
            |action| matches!(action, Action::Audit),
        ),
    ];
    let told = cases.map(|(reply, is_meant)| {
        let mut story = Story::new();
        drop(story.replying(reply, is_meant).attempt(run(), []));
        story.told().lines().last().unwrap().to_owned()
    });
    assert_snapshot!(told.join("\n"), @"
    = ConfigurationInvalid: the reviewer reviewer cannot start: no
    = Held, code-review 0+0 next initial, launched 0
    = HostFailed: no
    = HostFailed: no
    = OutOfOrder: the host reported on a job that was not running
    = Aborted, code-review 0+0 next initial, launched 1
    = ProjectChanged: the registry no longer binds this project to the root that the dispatch began in
    ");
}

#[test]
fn a_resume_needs_this_hold_a_persons_yes_and_its_branch() {
    let mut story = Story::on_branch();
    let id = story.run([AsksForDecision]).hold.unwrap().id.unwrap();
    story.forget();
    story.refused(resume("hold-other", true));
    story.refused(resume(&id, false));
    for caller in [Caller::HostAgent, Caller::Child] {
        story.caller = caller;
        assert_eq!(story.status().hold.unwrap().id, None);
        story.refused(resume(&id, true));
    }
    (story.caller, story.branch) = (Caller::Person, Some("other".to_owned()));
    story.refused(resume(&id, true));
    story.branch = Some("work".to_owned());
    story
        .play(Goal::Resume(Resume { hold_id: id.clone(), confirmed: true, answer: Some("Use cents.".to_owned()) }), []);
    story.refused(resume(&id, true));
    assert_snapshot!(story.told(), @"
    = ResumeInvalid: branch-work has no hold with that id; each id works once
    = ResumeUnconfirmed: a hold is resumed only after a person has said yes
    = Held, code-review 0+0 next initial, launched 0
    = CallerRefused: only a person can ask for that, and this is an agent's shell
    = Held, code-review 0+0 next initial, launched 0
    = CallerRefused: an agent that a review started cannot start, resume or change a review
    = ResumeInvalid: branch-work belongs to the branch `work`, which is not checked out here
    initial Resumed: a person resumed the hold
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult APPROVED: approved
    GateEnded APPROVED: the gate is approved
    = Approved, mergeable, code-review 1+0, launched 1
    = ResumeInvalid: branch-work has no hold with that id; each id works once
    ");
    assert!(story.job(1).prompt.contains("earlier question\n\nUse cents."));
}

#[test]
fn a_resume_keeps_its_route_unless_the_route_was_at_fault() {
    for (class, provider) in
        [(EndingClass::Auth, "reviewer"), (EndingClass::Configuration, "pi"), (EndingClass::InputTooLarge, "pi")]
    {
        let mut story = Story::new();
        story.run([Fails(class, None)]);
        story.gate().reviewer = Some("pi".to_owned());
        let removed = story.settings().providers.remove(0);
        if provider == "reviewer" {
            assert_eq!(story.refused(story.resumption()), ErrorCode::ConfigurationInvalid);
            story.settings().providers.push(removed);
        }
        story.resume([]);
        assert_eq!(story.job(1).provider, provider);
    }
}

#[test]
fn after_a_crash_an_attempt_is_adopted_by_its_evidence() {
    let mut told = Vec::new();
    for (name, fate) in [("finished", Some(Succeeds)), ("aborted", Some(ABORTED)), ("died", None)] {
        let mut story = Story::new();
        story.crash_after("spawn_accepted", run(), []);
        story.forget();
        story.end_orphans([fate]);
        story.run([]);
        told.push(format!("{name}:\n{}", story.told()));
    }
    assert_snapshot!(told.join("\n\n"), @"
    finished:
    > inspect
    initial ReviewResult APPROVED: approved
    GateEnded APPROVED: the gate is approved
    = Approved, mergeable, code-review 1+0, launched 0

    aborted:
    > inspect
    initial AttemptFailed FAILED_TO_RUN: reviewer gave no result (aborted): it failed
    initial ReviewRetry: retrying; the failure cost no round
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult APPROVED: approved
    GateEnded APPROVED: the gate is approved
    = Approved, mergeable, code-review 1+0, launched 1

    died:
    > inspect
    initial AttemptFailed FAILED_TO_RUN: reviewer gave no result (died): it died with the process that ran it
    initial ReviewRetry: retrying; the failure cost no round
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult APPROVED: approved
    GateEnded APPROVED: the gate is approved
    = Approved, mergeable, code-review 1+0, launched 1
    ");
}

#[test]
fn a_corrector_that_said_it_was_done_before_the_harness_died_is_believed() {
    let abandoned =
        |reply| Ends(Ending { class: EndingClass::Killed, stop: Some(Stop::Abandoned), ..completed(reply, 0) }.into());
    let timed_out = Ends(
        Ending { class: EndingClass::Killed, stop: Some(Stop::Timeout), ..completed(answer("", "COMPLETE"), 0) }.into(),
    );
    let launches = |fates: &[Fate]| {
        let mut story = Story::new();
        let launched = story.run(fates.to_vec()).launched;
        (launched, story.told().contains("(died)"))
    };
    assert_eq!(launches(&[Disappoints, abandoned(answer("", "COMPLETE"))]), (3, false));
    assert_eq!(launches(&[Disappoints, abandoned(String::new())]), (4, true));
    assert_eq!(launches(&[Disappoints, timed_out]), (4, false));
    assert_eq!(launches(&[abandoned(answer("", "APPROVED"))]), (2, true));
}

#[test]
fn a_crash_while_no_agent_runs_leads_to_the_same_ending() {
    for row in [
        "start_reserved",
        "spawn_entered",
        "spawn_returned",
        "physical_outcome",
        "completion_prepared",
        "review_outcome",
    ] {
        let mut story = Story::new();
        story.crash_after(row, run(), [CRASHES]);
        assert_eq!(story.run([]).status, Status::Approved, "{row}");
    }
    let mut story = Story::new();
    story.run([AsksForDecision]);
    story.crash_after("review_resume_authorized", story.resumption(), []);
    assert_eq!(story.run([]).status, Status::Approved);
}

#[test]
fn what_nothing_proves_is_uncertain_until_an_operator_gives_it_up() {
    let is_inspect = |action: &Action| matches!(action, Action::Inspect(_));
    let anothers = Reply::Ended(EndedJob { token: "other".to_owned(), ending: completed(answer("", "APPROVED"), 0) });
    for (row, code) in [
        ("spawn_entered", ErrorCode::EnteredUncertain),
        ("spawn_accepted", ErrorCode::AcceptedUncertain),
        ("spawn_returned", ErrorCode::ReturnedUncertain),
    ] {
        let mut story = Story::new();
        story.crash_after(row, run(), [CRASHES]);
        assert_eq!(story.replying(anothers.clone(), is_inspect).refused(run()), code);
        assert!(story.replying(Reply::Dead, is_inspect).play(Goal::Recover(Repair::Apply), []).notes.is_empty());
        story.replying(Reply::Unknown, is_inspect).play(Goal::Recover(Repair::Apply), []);
        assert_eq!(story.run([CRASHES]).status, Status::Held);
        assert!(story.replying(Reply::Unknown, is_inspect).play(Goal::Recover(Repair::Apply), []).notes.is_empty());
    }
    let mut story = Story::new();
    story.crash_after("spawn_accepted", run(), []);
    story.forget();
    story.play(Goal::Recover(Repair::Preview), []);
    story.play(Goal::Recover(Repair::Apply), []);
    story.play(Goal::Note("Looked\nat it.".to_owned()), []);
    assert_snapshot!(story.told(), @"
    > inspect
    = Open, code-review 0+0 next initial, launched 0
      Record the unproved attempt at initial of the code-review gate as dead. It uses up one of its two tries.
    > inspect
    Operator: Record the unproved attempt at initial of the code-review gate as dead. It uses up one of its two tries.
    initial AttemptFailed FAILED_TO_RUN: reviewer gave no result (died): an operator declared it dead
    = Open, code-review 0+0 next initial, launched 0
      Record the unproved attempt at initial of the code-review gate as dead. It uses up one of its two tries.
    Operator: Looked at it.
    = Open, code-review 0+0 next initial, launched 0
    ");
}

#[test]
fn usage_is_summed_over_failures_too_and_skipped_lines_are_named() {
    let usage = Usage { turns: 2, input_tokens: 30, output_tokens: 4, cost_usd: 0.5 };
    let ending = Ending { usage, elapsed_ms: 700, skipped_lines: 1, ..completed(answer("", "APPROVED"), 0) };
    let mut story = Story::new();
    let outcome =
        story.run([Ends(Ending { class: EndingClass::Transient, ..ending.clone() }.into()), Ends(ending.into())]);
    assert_eq!(outcome.usage, Usage { turns: 4, input_tokens: 60, output_tokens: 8, cost_usd: 1.0 });
    assert_eq!(outcome.notes, ["Skipped 1 line of more than 4 MiB in the output of reviewer."]);
}
