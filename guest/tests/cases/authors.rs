//! An author's corrections.

use crate::prelude::*;

fn by_author() -> Goal {
    run_with(|run| run.correction = Correction::Author)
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
