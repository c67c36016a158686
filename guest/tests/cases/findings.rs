//! What becomes of findings, from their words to their end.

use crate::prelude::*;
use crate::verdicts::first_review;

fn answers(answers: Value, prose: &str) -> Fate {
    Says(format!("{prose}\n{}", answer(&json!({"answers": answers}).to_string(), "COMPLETE")))
}

#[test]
fn a_finding_is_read_under_whatever_keys_it_has() {
    let findings = json!([
        "Only a title",
        {"findingId": " A-1 ", "Summary": "## Heading", "description": "Why.", "fix": "So.", "empty": " ", "none": null},
        {"id": "no spaces", "title": "In place", "location": "./a.rs:12:3", "priority": "P3", "relation": "new"},
        {"id": "A-1", "title": "By line", "path": "c:a.rs", "lines": [7, 9], "level": "non-blocking nit"},
        {"title": "Line zero", "file": "a.rs", "line": 0, "severity": "unheard of"},
        {"title": "Worst word", "file": "a.rs:3", "line": "L5", "severity": "low to Medium"},
        {"message": "First line.\nSecond."},
        {"id": "ID-ONLY", "severity": "info"},
        {"severity": "blocker"},
    ]);
    assert_snapshot!(listed(&first_review(&mut Story::new(), rejects(findings)).findings), @r#"
    F-1 active Medium "Only a title"
    A-1 active Medium "Heading" "Why.\nfix: So."
    F-2 active Low a.rs:12 "In place"
    F-3 active Low c:a.rs:7 "By line"
    F-4 active High a.rs "Line zero"
    F-5 active Medium a.rs:5 "Worst word"
    F-6 active Medium "First line." "First line.\nSecond."
    ID-ONLY active Info "ID-ONLY"
    F-7 active Critical "Untitled finding"
    "#);
}

#[test]
fn a_long_title_is_kept_whole_in_the_detail() {
    let findings = json!([{"title": "a".repeat(200), "detail": "Why."}, {"title": "b".repeat(201), "detail": "Why."}]);
    let findings = first_review(&mut Story::new(), rejects(findings)).findings;
    assert_eq!([&findings[0].title, &findings[1].title], [&"a".repeat(200), &("b".repeat(199) + "…")]);
    assert_eq!([&findings[0].detail, &findings[1].detail], ["Why.", &("b".repeat(201) + "\n\nWhy.")]);
}

#[test]
fn a_rejection_with_no_active_finding_has_its_prose_as_one() {
    let put_off = json!({"findings": [{"title": "Later", "disposition": "defer"}]}).to_string();
    let told = [
        Says(format!("Before.\n{}After.", answer("{}", "REJECTED"))),
        Says("**\n<!-- ROUTING\nverdict: REJECTED\nreason: Too slow.\n-->".to_owned()),
        Says(answer(&put_off, "REJECTED")),
    ]
    .map(|fate| listed(&first_review(&mut Story::new(), fate).findings));
    assert_snapshot!(told.join("\n"), @r#"
    F-1 active Medium "Before." "Before.\n\n\nAfter."
    F-1 active Medium "Too slow." "Too slow."
    F-1 archived Medium "Later"
    F-2 active Medium "The reviewer rejected the change and gave no reason." "The reviewer rejected the change and gave no reason."
    "#);
}

#[test]
fn a_finding_keeps_its_id_until_it_is_fixed_withdrawn_or_archived() {
    let mut story = Story::new();
    let titles = ["Fixed", "Withdrawn", "Stays", "Reworded", "Said fixed"];
    let outcome = story.run([
        rejects(titles.map(|title| json!({"title": title, "severity": "High", "detail": "Old."})).into()),
        answers(
            json!([{"id": "f-2", "action": "Disputed", "note": "Wrong."}, {"id": "F-3"}, {"note": "No id."}]),
            "Done.",
        ),
        rejects(json!([
            {"id": "F-1", "title": "STAYS"},
            {"id": "F-4", "title": "In other words"},
            {"id": "F-5", "status": "resolved"},
            {"id": "F-2", "title": "Another", "severity": "Low"},
        ])),
        answers(json!([]), "I dispute all."),
        rejects(
            json!([{"id": "F-4", "detail": "Still.", "severity": "Critical", "file": "a.rs"}, {"id": "F-1", "title": "Numbered anew", "severity": "High"}]),
        ),
    ]);
    assert_snapshot!(story.told(), @"
    PlanOpened: opened
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult CHANGES_REQUESTED: rejected, 5 to fix
    correction1 AttemptStarted: corrector started as corrector
    correction1 CorrectionResult READY_FOR_REVIEW: corrected, 1 disputed
    review1 AttemptStarted: reviewer started as reviewer
    review1 ReviewResult CHANGES_REQUESTED: rejected, 3 to fix, 2 fixed, 1 withdrawn
    correction2 AttemptStarted: corrector started as corrector
    correction2 CorrectionResult READY_FOR_REVIEW: corrected, 3 disputed
    review2 AttemptStarted: reviewer started as reviewer
    > archive 2
    review2 ReviewResult CHANGES_REQUESTED: rejected, 2 withdrawn, 2 archived
    GateEnded CLOSED_WITH_TBR: the budget is spent; what is left is archived
    = ClosedWithTbr, code-review 3+2, launched 5
    ");
    assert_snapshot!(listed(&outcome.findings), @r#"
    F-1 fixed High "Fixed" "Old." answer "Done."
    F-2 withdrawn High "Withdrawn" "Old." answer "Wrong." disputed
    F-3 withdrawn High "STAYS" "Old." answer "I dispute all." disputed
    F-4 archived Critical "In other words" "Old.\nStill." answer "I dispute all." disputed
    F-5 fixed High "Said fixed" "Old." answer "Done."
    F-6 withdrawn Low "Another" answer "I dispute all." disputed
    F-7 archived High "Numbered anew"
    "#);
    assert_eq!(outcome.findings, story.status().findings);
}

#[test]
fn an_id_names_an_earlier_finding_only_if_they_are_alike() {
    let finding =
        |id, title, severity, file: Option<&str>| json!({"id": id, "title": title, "severity": severity, "file": file});
    let first = json!([
        finding("A", "One", "High", Some("a.rs")),
        finding("B", "Two", "High", Some("a.rs")),
        finding("C", "Three", "High", Some("c.rs"))
    ]);
    let second = json!([
        finding("A", "Same file", "Low", Some("a.rs")),
        finding("A", "Same id again", "High", None),
        finding("C", "No file", "High", None),
        finding("B", "Other file", "Low", Some("b.rs")),
    ]);
    assert_snapshot!(listed(&Story::new().run([rejects(first), Succeeds, rejects(second)]).findings), @r#"
    A fixed Low a.rs "Same file"
    B fixed High a.rs "Two"
    C fixed High c.rs "No file"
    F-1 fixed High "Same id again"
    F-2 fixed Low b.rs "Other file"
    "#);
}

#[test]
fn findings_with_one_title_are_matched_one_to_one_and_the_open_ones_first() {
    let at = |lines: &[u32]| {
        rejects(lines.iter().map(|line| json!({"title": "Same", "file": "a.rs", "line": line})).collect())
    };
    let first = json!([{"title": "Same", "file": "a.rs", "disposition": "defer"}, {"title": "Same", "file": "a.rs"}, {"title": "Same", "file": "a.rs"}]);
    assert_snapshot!(listed(&Story::new().run([rejects(first), Succeeds, at(&[5]), Succeeds, at(&[6, 7])]).findings), @r#"
    F-1 archived Medium a.rs:7 "Same"
    F-2 archived Medium a.rs:6 "Same"
    F-3 fixed Medium a.rs "Same"
    "#);
}

#[test]
fn prose_disputes_findings_unless_it_says_that_it_does_not() {
    for (prose, disputed) in [("I dispute it.", true), ("Fixed; nothing disputed.", false), ("Fixed.", false)] {
        let findings = Story::new().run([Disappoints, says(prose, "COMPLETE")]).findings;
        assert_eq!((findings[0].disputed, findings[0].answer.as_deref()), (disputed, Some(prose)));
    }
}

#[test]
fn a_long_answer_is_shared_out_among_the_findings() {
    let findings = Story::new().run([rejects(json!(["a", "b"])), says(&"x".repeat(100_001), "COMPLETE")]).findings;
    assert_eq!(findings[0].answer.as_ref().unwrap().chars().count(), 100_000);
}

#[test]
fn a_vague_rejection_settles_only_what_it_names_and_erases_nothing() {
    let prose = |text| says(&format!("## Review\n{text}"), "REJECTED");
    let outcome =
        Story::new().run([prose("The total is wrong."), Succeeds, prose("Still."), Succeeds, says("No.", "REJECTED")]);
    assert_snapshot!(listed(&outcome.findings), @r###"
    F-1 archived Medium "Review" "## Review\nThe total is wrong.\n\n## Review\nStill."
    F-2 archived Medium "No." "No."
    "###);

    let named = json!([{"id": "F-1", "status": "fixed"}, {"title": "Later", "disposition": "defer"}]);
    let outcome = Story::new().run([rejects(json!(["a", "b"])), Succeeds, rejects(named), ABORTED]);
    assert_snapshot!(listed(&outcome.findings), @r#"
    F-1 fixed Medium "a"
    F-2 active Medium "b"
    F-3 archived Medium "Later"
    "#);

    let later = || rejects(json!([{"title": "Later", "disposition": "defer"}]));
    let mut story = Story::new();
    story.use_lanes(&["second"], None);
    let outcome = story.run([rejects(json!(["a"])), Succeeds, Succeeds, later(), rejects(json!(["a"])), ABORTED]);
    assert_snapshot!(listed(&outcome.findings), @r#"
    F-1 active Medium "a"
    F-2 archived Medium "Later"
    "#);
}

#[test]
fn advice_blocks_nothing_and_is_settled_by_the_correctors_word() {
    let mut story = Story::new();
    story.use_lanes(&["second"], None);
    let at = |title, line| json!({"id": "F-1", "title": title, "file": "a.rs", "line": line});
    let outcome = story.run([
        rejects(json!([at("Shared", 1), {"title": "Filed", "disposition": "defer"}])),
        rejects(json!([at("Shared", 1), at("Shared", 50), {"id": "OWN", "title": "Taken"}, "Disputed", "Ignored", "Said resolved"])),
        answers(json!([{"id": "F-4", "action": "fixed"}, {"id": "F-5", "action": "wontfix"}]), ""),
        approves(json!([{"id": "F-7", "status": "fixed"}])),
        rejects(json!(["Filed"])),
    ]);
    assert_eq!(outcome.status, Status::Approved);
    assert_snapshot!(listed(&outcome.findings), @r#"
    F-1 fixed Medium a.rs:1 "Shared"
    F-2 archived Medium "Filed"
    F-3 archived Medium a.rs:50 "Shared"
    F-4 fixed Medium "Taken"
    F-5 archived Medium "Disputed" disputed
    F-6 archived Medium "Ignored"
    F-7 fixed Medium "Said resolved"
    "#);
}

#[test]
fn what_the_reviewer_drops_and_a_lane_repeats_is_advice() {
    let mut story = Story::new();
    story.use_lanes(&["second"], None);
    let outcome =
        story.run([rejects(json!(["a"])), Succeeds, Succeeds, rejects(json!(["b"])), rejects(json!(["a"])), ABORTED]);
    assert_eq!(outcome.findings[0].state, FindingState::Advice);
}

#[test]
fn a_bare_id_may_raise_a_findings_severity() {
    let outcome = Story::new().run([
        rejects(json!(["a"])),
        Succeeds,
        rejects(json!([{"id": "F-1", "severity": "High"}])),
        ABORTED,
    ]);
    assert_eq!(listed(&outcome.findings), r#"F-1 active High "a""#);
}
