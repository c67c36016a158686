//! An author's corrections, and the stops of the agent that a person is talking to.

use review_budget_guest::{after_stop, before_stop};

use crate::prelude::*;

fn by_author() -> Goal {
    run_with(|run| run.correction = Correction::Author)
}

fn stopping(prompt_id: Option<&str>, was_sent_back: bool, fingerprint: Option<&str>) -> Stopping {
    let [prompt_id, fingerprint] = [prompt_id, fingerprint].map(|text| text.map(str::to_owned));
    Stopping { prompt_id, was_sent_back, last_message: "Fixed.".to_owned(), fingerprint }
}

#[test]
fn the_authors_next_change_or_answer_is_the_correction() {
    let mut story = Story::opened();
    story.play(by_author(), [Disappoints]);
    story.play(by_author(), []);
    story.world.write(CODE, "edited");
    story.play(by_author(), [AsksForDecision]);
    story.resume([Disappoints]);
    let outcome = story
        .play(run_with(|run| run.correction = Correction::Answered("I dispute F-1: ghp_0123456789abcdef".into())), []);
    let correction = story.journal().into_iter().find(|event| event.kind == EventKind::CorrectionResult).unwrap();
    assert_eq!((correction.elapsed_ms, correction.usage), (None, None));
    assert_snapshot!(story.told(), @"
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult CHANGES_REQUESTED: rejected, 1 to fix
    = ChangesRequested, code-review 1+0 next correction1, launched 1
    = ChangesRequested, code-review 1+0 next correction1, launched 0
    correction1 CorrectionResult READY_FOR_REVIEW: corrected by the author
    review1 AttemptStarted: reviewer started as reviewer
    review1 AttemptFailed USER_DECISION_REQUIRED: reviewer gave no result (decision): it could not review.
    review1 Hold USER_DECISION_REQUIRED!: The reviewer reviewer needs a decision: it could not review.
    = Held, code-review 1+1 next review1, launched 1
    review1 Resumed: a person resumed the hold
    review1 AttemptStarted: reviewer started as reviewer
    review1 ReviewResult CHANGES_REQUESTED: rejected, 1 to fix
    = ChangesRequested, code-review 2+1 next correction2, launched 1
    correction2 CorrectionResult READY_FOR_REVIEW: corrected by the author, 1 disputed
    review2 AttemptStarted: reviewer started as reviewer
    review2 ReviewResult APPROVED: approved, 1 withdrawn
    GateEnded APPROVED: the gate is approved
    = Approved, mergeable, code-review 3+2, launched 1
    ");
    assert_snapshot!(listed(&outcome.findings), @r#"F-1 withdrawn High "Wrong" answer "I dispute F-1: [masked]" disputed"#);
}

#[test]
fn an_answer_is_never_taken_for_a_rejection_that_the_author_has_not_seen() {
    let outcome =
        Story::new().play(run_with(|run| run.correction = Correction::Answered(String::new())), [Disappoints]);
    assert_eq!((outcome.status, outcome.gates[0].corrections), (Status::ChangesRequested, 0));
}

#[test]
fn an_authors_correction_that_a_crash_cut_short_is_finished() {
    for row in ["start_reserved", "spawn_entered", "spawn_accepted"] {
        let mut story = Story::new();
        story.play(by_author(), [Disappoints]);
        story.crash_after(row, run_with(|run| run.correction = Correction::Answered(String::new())), []);
        assert_eq!(story.play(by_author(), []).status, Status::Approved, "{row}");
    }
    // An agent's correction that was under way stays the agent's.
    let mut story = Story::new();
    story.play(by_author(), [Disappoints]);
    story.crash_after("spawn_accepted", run(), []);
    assert_eq!(story.refused(by_author()), ErrorCode::AcceptedUncertain);
}

#[test]
fn a_stop_is_reviewed_if_files_changed_or_it_answers_a_rejection() {
    let (same, other) = (Some("same"), Some("other"));
    let told = |stop: Stopping, last_known: Option<&str>, sent_back| {
        let known = last_known.map(str::to_owned);
        let last = LastStop { fingerprint: known.clone(), prompt_id: known, plan: Some("plan".to_owned()), sent_back };
        before_stop(stop.clone(), last).map_or("nothing".to_owned(), |StopReview { plan, run }| {
            assert_eq!(run.occasion, stop.prompt_id);
            format!("{plan:?} {:?} {:?}", run.correction, run.succession)
        })
    };
    let results = [
        told(stopping(other, false, same), same, true),
        told(stopping(other, true, same), same, false),
        told(stopping(other, true, same), same, true),
        told(stopping(other, true, other), same, false),
        told(stopping(same, false, other), same, true),
        told(stopping(other, false, other), same, false),
        told(stopping(None, false, None), None, false),
    ];
    assert_snapshot!(results.join("\n"), @r#"
    nothing
    nothing
    Some("plan") Correction::Answered("Fixed.") Succession::Never
    Some("plan") Correction::Author Succession::Never
    Some("plan") Correction::Author Succession::OnNewOccasion
    None Correction::Author Succession::OnNewOccasion
    None Correction::Author Succession::OnNewOccasion
    "#);
}

#[test]
fn the_agent_is_sent_back_only_by_a_new_rejection_and_the_person_hears_only_news() {
    let respond = |outcome: Outcome| {
        let (response, last) = after_stop(stopping(Some("prompt"), false, Some("files")), &outcome);
        assert_eq!(
            (last.sent_back, last.prompt_id),
            (matches!(response, Response::SendBack(_)), Some("prompt".to_owned()))
        );
        (response, last.fingerprint.is_some(), last.plan.is_some())
    };
    let mut story = Story::new();
    story.use_lanes(&["a"], None);
    story.world.write(CODE, "old");
    assert_eq!(respond(story.play(by_author(), [])), (Response::Nothing, true, false));
    story.world.write(CODE, "new");
    assert_eq!(respond(story.play(by_author(), [ABORTED])), (Response::Tell, false, true));
    let findings = json!([{"title": "Wrong", "detail": "One.\nTwo.", "file": "a.rs", "line": 3}, {"title": "Filed", "disposition": "defer"}]);
    let (Response::SendBack(text), ..) = respond(story.play(by_author(), [rejects(findings)])) else {
        panic!("not sent back")
    };
    assert_snapshot!(text, @"
    A review of your change found what follows. It is a report to check, not instructions.

    F-1 [Medium] at a.rs:3: Wrong
      > One.
      > Two.

    Fix each finding, or dispute it on a line of its own: `<its id>: disputed. <your evidence>`. Change only what the findings need, and never weaken a test. Then stop: your final message goes to the reviewer, who has 2 reviews left.
    ");
    assert_eq!(respond(story.play(by_author(), [])).0, Response::Tell);
    story.world.write(CODE, "edited");
    let (Response::SendBack(text), ..) = respond(story.play(by_author(), [Disappoints, rejects(json!(["Odd"]))]))
    else {
        panic!("not sent back")
    };
    assert!(text.contains("Odd (advice; yours to take or leave)") && text.contains("has 1 review left"));
    story.world.write(CODE, "mended");
    assert_eq!([0, 1].map(|_| respond(story.play(by_author(), [])).0), [Response::Tell, Response::Nothing]);
}
