//! What an agent may change, in the tree and in a sandbox.

use crate::prelude::*;

fn isolated() -> Story {
    let mut story = Story::new();
    story.workspace().isolation = Some(names(&["wrap"]));
    story
}

#[test]
fn a_reviewers_edits_hold_the_plan_and_are_put_back_only_when_asked() {
    let mut story = Story::opened();
    story.refused(Goal::Restore(Repair::Apply));
    assert_eq!(story.run([BreachesFence.after_writing("new.md", "")]).hold.unwrap().paths, [CODE]);
    story.play(Goal::Restore(Repair::Preview), []);
    story.play(Goal::Restore(Repair::Apply), []);
    story.resume([CRASHES.after_writing(CODE, "again")]);
    assert_snapshot!(story.told(), @r#"
    = DispatchDenied: plan-001 has no hold that lists files to restore
    initial AttemptStarted: reviewer started as reviewer
    initial AttemptFailed FAILED_TO_RUN: reviewer gave no result (write-fence): files changed while it reviewed them: code.rs
    initial Hold WRITE_FENCE!: The reviewer reviewer finished, but files changed while it reviewed them: code.rs.
    = Held, code-review 0+0 next initial, launched 1
    = Held, code-review 0+0 next initial, launched 0
      Put back code.rs, as in the snapshot 1. What is there now is kept as the snapshot 3.
    Operator: Put back code.rs, as in the snapshot 1. What is there now is kept as the snapshot 3.
    > restore ["code.rs"] to tree 1
    = Held, code-review 0+0 next initial, launched 0
      Put back code.rs, as in the snapshot 1. What is there now is kept as the snapshot 3.
    initial Resumed: a person resumed the hold
    initial AttemptStarted: reviewer started as reviewer
    initial AttemptFailed FAILED_TO_RUN: reviewer gave no result (transient): it failed
    initial Hold WRITE_FENCE!: The reviewer reviewer failed (transient): it failed.
    = Held, code-review 0+0 next initial, launched 1
    "#);
}

#[test]
fn only_a_hold_that_lists_files_of_the_tree_can_be_restored() {
    for fates in [vec![AsksForDecision], vec![Disappoints, BreachesFence]] {
        let mut story = Story::new();
        story.run(fates);
        assert_eq!(story.refused(Goal::Restore(Repair::Apply)), ErrorCode::DispatchDenied);
    }
}

#[test]
fn edits_beside_reviewers_that_can_only_read_are_the_users() {
    let status = |args: &[&str], secondary: &[&str], fates: Vec<Fate>| {
        let mut story = Story::new();
        story.settings().providers.push(Provider { command: Vec::new(), args: names(args), ..provider("pi") });
        (story.gate().reviewer, story.gate().corrector) = (Some("pi".to_owned()), None);
        story.gate().secondary = names(secondary);
        story.run(fates).status
    };
    assert_eq!(status(&[], &["codex"], vec![BreachesFence]), Status::Stale);
    assert_eq!(status(&[], &[], vec![CRASHES, CRASHES]), Status::Held);
    assert_eq!(status(&["--tools"], &[], vec![BreachesFence]), Status::Held);
    assert_eq!(status(&[], &["corrector"], vec![BreachesFence]), Status::Held);
    assert_eq!(status(&[], &[], vec![Disappoints, BreachesFence]), Status::Held);
}

#[test]
fn a_new_file_is_no_part_of_a_review_unless_it_is_the_reviewers_report() {
    let names_report = |path: &str| Says(format!("<!-- ROUTING\nverdict: APPROVED\ncontext_file: {path}\n-->"));
    for (fates, status) in [
        (vec![Succeeds.after_writing("new.md", "")], Status::Stale),
        (vec![CRASHES.after_writing("new.md", ""), Succeeds], Status::Stale),
        (vec![Succeeds.after_writing("agents.output/review.md", "")], Status::Approved),
        (vec![names_report("new.md").after_writing("new.md", "")], Status::Approved),
        (vec![names_report("mine.rs")], Status::Approved),
    ] {
        let mut story = Story::new();
        story.world.write("mine.rs", "part of the change");
        assert_eq!([story.run(fates.clone()).status, story.status().status], [status; 2], "{fates:?}");
        assert!(!story.world.attempts.last().unwrap().job.prompt.contains("new.md"));
    }
}

#[test]
fn an_assigned_artifact_is_no_breach_and_no_part_of_the_change() {
    let with_artifact = |step, path: &str| dispatch_with(step, |dispatch| dispatch.artifact = Some(path.to_owned()));
    let mut story = Story::opened();
    story.play(with_artifact(Step::Initial, SPEC), [Disappoints.after_writing(SPEC, "Report.")]);
    let answers = "```pidex-review-outcome-v1\n{\"answers\": [{\"id\": \"F-1\", \"note\": \"So.\"}]}\n```";
    story.play(with_artifact(Step::Correction1, "answers.md"), [Succeeds.after_writing("answers.md", answers)]);
    let outcome = story.play(with_artifact(Step::Review1, "report.md"), [Succeeds.after_writing("report.md", "")]);
    assert_eq!((outcome.findings[0].answer.as_deref(), story.status().status), (Some("So."), Status::Approved));
    assert!(!story.job(2).prompt.contains("answers.md"));
}

#[test]
fn a_change_to_the_configuration_or_the_state_is_a_breach() {
    let fenced = |after: &'static [(&str, &str)], fate| {
        let mut story = Story::new();
        story.intercept(move |world, action| {
            let guarded = if world.attempts.is_empty() { &[(CODE, "1"), ("/absent", "")] } else { after };
            let file = |(path, digest): &(&str, &str)| GuardedFile {
                path: path.to_string(),
                digest: (!digest.is_empty()).then(|| digest.to_string()),
            };
            let (configuration, tampered) = (guarded.iter().map(file).collect(), Vec::new());
            matches!(action, Action::Audit).then_some(Reply::Audited(Audit {
                project_unchanged: true,
                configuration,
                tampered,
            }))
        });
        story.run([fate]).hold.map(|hold| hold.paths.join(" "))
    };
    assert_eq!(fenced(&[(CODE, "1"), ("/absent", ""), ("/other", "")], Succeeds), None);
    assert_eq!(fenced(&[(CODE, ""), ("/absent", "1"), ("/state", "1")], Succeeds).unwrap(), "code.rs /absent /state");
    assert_eq!(fenced(&[(CODE, "2")], BreachesFence.after_writing(SPEC, "")).unwrap(), "code.rs plan.md");
}

#[test]
fn only_a_person_goes_on_with_a_changed_configuration_and_is_told_of_it() {
    let mut story = Story::on_branch();
    story.use_lanes(&["second"], None);
    story.run([ABORTED]);
    story.gate().secondary.clear();
    story.world.config_version += 1;
    story.caller = Caller::HostAgent;
    assert_eq!(story.refused(run()), ErrorCode::CallerRefused);
    story.caller = Caller::Person;
    let is_told = |outcome: Outcome| outcome.hold.unwrap().reason.contains("The configuration has changed");
    assert!(!is_told(story.run([CRASHES])));
    story.world.config_version += 1;
    assert!(is_told(story.status()));
    assert!(!is_told(story.resume([Disappoints, BreachesFence])));
}

#[test]
fn from_a_sandbox_only_a_correctors_edits_come_back() {
    let mut story = isolated();
    let reviewer = Disappoints.after_writing(CODE, "lost").after_writing(".env", "");
    story.run([reviewer, Succeeds.after_writing(".env", ""), Disappoints, says("", "COMPLETE"), CRASHES]);
    assert_snapshot!(story.told(), @"
    PlanOpened: opened
    initial AttemptStarted: reviewer started as reviewer
    > discard
    initial ReviewResult CHANGES_REQUESTED: rejected, 1 to fix
    correction1 AttemptStarted: corrector started as corrector
    > apply
    > discard
    correction1 CorrectionResult READY_FOR_REVIEW: corrected
    review1 AttemptStarted: reviewer started as reviewer
    > discard
    review1 ReviewResult CHANGES_REQUESTED: rejected, 1 to fix
    correction2 AttemptStarted: corrector started as corrector
    > discard
    correction2 CorrectionResult READY_FOR_REVIEW: answered, and changed no file
    review2 AttemptStarted: reviewer started as reviewer
    review2 AttemptFailed FAILED_TO_RUN: reviewer gave no result (transient): it failed
    > discard
    review2 ReviewRetry: retrying; the failure cost no round
    review2 AttemptStarted: reviewer started as reviewer
    > discard
    review2 ReviewResult APPROVED: approved, 1 withdrawn
    GateEnded APPROVED: the gate is approved
    = Approved, mergeable, code-review 3+2, launched 6
      Secret or excluded files are not brought back from a sandbox: .env.
    ");
    assert_eq!((&*story.world.files[CODE], story.world.files.len()), ("mended 1", 2));
    assert_eq!((&story.job(0).command, story.job(0).sandbox.as_deref()), (&names(&["wrap", "reviewer"]), Some("1")));
}

#[test]
fn a_sandbox_is_kept_if_it_holds_lost_edits_or_a_review_timed_out() {
    let mut story = isolated();
    story.run([
        TIMES_OUT.after_writing(CODE, "lost"),
        Disappoints,
        CannotStart { may_pass: true },
        CRASHES.after_writing(CODE, "half"),
    ]);
    story
        .replying(Reply::Failed("conflict".to_owned()), |action| matches!(action, Action::Apply(_)))
        .resume([TIMES_OUT]);
    assert_snapshot!(story.told(), @"
    PlanOpened: opened
    initial AttemptStarted: reviewer started as reviewer
    > keep 0..1
    initial AttemptFailed TIMED_OUT: reviewer gave no result (timeout): it failed
    initial ReviewRetry: retrying; the failure cost no round
    initial AttemptStarted: reviewer started as reviewer
    > discard
    initial ReviewResult CHANGES_REQUESTED: rejected, 1 to fix
    correction1 AttemptStarted: corrector started as corrector
    correction1 AttemptFailed FAILED_TO_START_TRANSIENT: corrector gave no result (launch): it could not start: no process
    > discard
    correction1 ReviewRetry: retrying; the failure cost no round
    correction1 AttemptStarted: corrector started as corrector
    > keep 1..2
    correction1 AttemptFailed FAILED_TO_RUN: corrector gave no result (transient): it failed
    correction1 Hold ESSENTIAL_HOLD!: The corrector corrector failed (transient): it failed.
    = Held, code-review 1+0 next correction1, launched 3
      The reviewer's worktree and diff are kept at /kept, for 30 days.
      The corrector's worktree and diff are kept at /kept, for 30 days.
    correction1 Resumed: a person resumed the hold
    correction1 AttemptStarted: corrector started as corrector
    correction1 AttemptFailed TIMED_OUT: corrector gave no result (timeout): it failed
    > discard
    correction1 ReviewRetry: retrying; the failure cost no round
    correction1 AttemptStarted: corrector started as corrector
    > apply
    > keep 1..3
    correction1 AttemptFailed FAILED_TO_RUN: corrector gave no result (conflict): its patch does not apply: conflict
    correction1 Hold ESSENTIAL_HOLD!: The corrector corrector finished, but its patch does not apply: conflict.
    = Held, code-review 1+0 next correction1, launched 2
      The corrector's worktree and diff are kept at /kept, for 30 days.
    ");
}

#[test]
fn an_artifact_comes_back_from_a_sandbox_only_if_it_was_assigned() {
    let names_report = Says("<!-- ROUTING\nverdict: APPROVED\ncontext_file: report.md\n-->".to_owned());
    for (mut story, artifact, is_written) in
        [(isolated(), true, true), (isolated(), false, false), (Story::new(), true, false)]
    {
        story.play(Goal::Open, []);
        let goal =
            dispatch_with(Step::Initial, |dispatch| dispatch.artifact = artifact.then(|| "report.md".to_owned()));
        assert_eq!(
            story.play(goal, [names_report.clone().after_writing("report.md", "Fine.")]).status,
            Status::Approved
        );
        assert_eq!(story.told().contains("> write report.md"), is_written);
    }
}

#[test]
fn a_patch_that_links_out_of_the_tree_or_changes_the_configuration_is_not_applied() {
    for (path, text, is_refused) in [
        ("a", "link:../outside", true),
        ("a", "link:inside", false),
        ("a", "submodule:1234", true),
        ("a", "/a 160000\nno link\n", false),
        ("/config", "", true),
    ] {
        let mut story = isolated();
        let hold = story.run([Disappoints, Succeeds.after_writing(path, text)]).hold;
        assert_eq!(
            hold.map(|hold| (hold.kind, hold.paths)),
            is_refused.then(|| (HoldKind::WriteFence, names(&[path])))
        );
        assert_eq!(story.refused(Goal::Restore(Repair::Apply)), ErrorCode::DispatchDenied);
    }
}

#[test]
fn a_review_that_is_completed_after_a_crash_does_not_cover_an_earlier_attempts_leftovers() {
    let mut story = Story::new();
    story.settings().base = Some("develop".to_owned());
    story.run([ABORTED.after_writing("left.md", "")]);
    story.crash_after("spawn_returned", run(), []);
    assert_eq!(story.run([]).status, Status::Stale);
}
