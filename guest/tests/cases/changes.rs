//! Whether the change is still the one that was reviewed.

use crate::prelude::*;

fn approved() -> Story {
    let mut story = Story::new();
    story.run([]);
    story
}

fn is_compare(action: &Action) -> bool {
    matches!(action, Action::Compare(_))
}

fn diff(patch: &str) -> Reply {
    let file = |path: &str| TouchedFile { path: path.to_owned(), added: false };
    Reply::Compared(Diff {
        files: vec![file("a"), file("b.pem")],
        patch: patch.to_owned(),
        withheld: names(&["x.snap"]),
    })
}

#[test]
fn a_commit_or_a_clean_rebase_leaves_an_approval_standing() {
    let cases: [(fn(&mut World), _); 6] = [
        (|world| world.commit(), Status::Approved),
        (|world| world.rebase("upstream.rs", ""), Status::Approved),
        (|world| world.rebase(CODE, "new"), Status::Approved),
        (|world| world.write(CODE, "edited"), Status::Stale),
        (|world| world.write(CODE, "old"), Status::Stale),
        (
            |world| {
                world.rebase("upstream.rs", "");
                world.write(CODE, "edited");
            },
            Status::Stale,
        ),
    ];
    for (index, (change, status)) in cases.into_iter().enumerate() {
        let mut story = approved();
        change(&mut story.world);
        let outcome = story.play(Goal::Check, []);
        assert_eq!((outcome.status, outcome.mergeable), (status, status == Status::Approved), "case {index}");
    }
}

#[test]
fn after_a_rebase_the_edits_and_the_lines_beside_them_must_be_the_same() {
    const PATCH: &str = "diff --git a/a b/a\nold mode 1\nindex 1..2\n@@ -1,5 +1,5 @@\n far\n above\n-old\n+new\n below\n away\n\\ No newline\n\
        diff --git a/b b/b\nindex 3..4\nBinary files differ\n";
    for (from, to, is_same) in [
        ("index 1..2", "index 5..6", true),
        ("-1,5 +1,5", "-7,5 +7,5", true),
        (" far", " other", true),
        (" above", " other", false),
        ("+new", "+other", false),
        (" below", " other", false),
        ("\\ No newline\n", "", false),
        ("old mode 1", "old mode 2", false),
        ("index 3..4", "index 3..5", false),
    ] {
        let mut story = Story::new();
        story.replying(diff(PATCH), is_compare).run([]);
        story.world.rebase("upstream.rs", "");
        let status = story.replying(diff(&PATCH.replace(from, to)), is_compare).status().status;
        assert_eq!(status == Status::Approved, is_same, "{from}");
    }
}

#[test]
fn on_one_base_the_trees_decide_where_the_host_has_both() {
    let since_review = |action: &Action| matches!(action, Action::Compare((span, _)) if span.before == "1");
    let status = |change: fn(&mut World), reply: Reply| {
        let mut story = approved();
        change(&mut story.world);
        story.replying(reply, since_review).attempt(Goal::Status, []).map(|outcome| outcome.status).ok()
    };
    let (nothing, failed) = (
        Reply::Compared(Diff { files: Vec::new(), patch: String::new(), withheld: Vec::new() }),
        Reply::Failed(String::new()),
    );
    assert_eq!(status(|world| world.write(CODE, "edited"), nothing), Some(Status::Approved));
    assert_eq!(status(|world| world.write(CODE, "edited"), Reply::Unknown), Some(Status::Stale));
    assert_eq!(status(|world| world.write(CODE, "edited"), failed.clone()), None);
    let rebased_and_edited = |world: &mut World| {
        world.rebase("upstream.rs", "");
        world.write(CODE, "edited");
    };
    assert_eq!(status(rebased_and_edited, failed), Some(Status::Stale));

    // Two trees whose patches are alike.
    let mut story = Story::new();
    story.replying(diff(""), is_compare).run([]);
    story.world.write(CODE, "edited");
    assert_eq!(story.replying(diff(""), is_compare).status().status, Status::Stale);
    // One tree, of which more is now to be seen.
    assert_eq!(approved().replying(diff("diff --git a/a b/a\n"), is_compare).status().status, Status::Stale);
}

#[test]
fn the_critics_approval_is_about_the_spec_alone() {
    let mut story = Story::new();
    story.use_gates(&[Gate::Critic, Gate::Qa]);
    story.settings().spec = Some(SPEC.to_owned());
    story.run([]);
    let outdated = |story: &mut Story| story.status().gates.iter().map(|gate| gate.outdated).collect::<Vec<_>>();
    story.world.write(CODE, "edited");
    assert_eq!(outdated(&mut story), [false, true]);
    story.world.write(SPEC, "Edited.");
    assert_eq!(outdated(&mut story), [true, true]);
}

#[test]
fn an_approval_that_predates_a_later_gates_correction_is_named() {
    let mut story = Story::new();
    story.use_gates(&[Gate::CodeReview, Gate::Qa]);
    story.run([Succeeds, Disappoints]);
    story.forget();
    story.status();
    story.play(Goal::Check, []);
    story.play(dispatch(Step::Initial, None), []);
    assert_snapshot!(story.told(), @"
    = Approved, code-review 1+0 outdated, qa 2+1, launched 0
      The code-review gate ended before a later gate changed the files.
    = Stale, code-review 1+0 outdated, qa 2+1, launched 0
      The code-review gate ended before a later gate changed the files.
    = Approved, code-review 1+0, qa 2+1, launched 0
    ");
}

#[test]
fn an_empty_change_spends_nothing_and_what_was_left_out_is_named() {
    let mut story = Story::new();
    story.world.write(CODE, "old");
    story.settings().gate_settings.clear();
    story.run([]);
    story.world.write(".env", "");
    story.play(Goal::Open, []);
    story.play(dispatch(Step::Initial, None), []);
    assert_snapshot!(story.told(), @"
    = NothingToReview, code-review 0+0 next initial, launched 0
      Nothing differs from the base, main.
    PlanOpened: opened
    = Open, code-review 0+0 next initial, launched 0
    = NothingToReview, code-review 0+0 next initial, launched 0
      Nothing differs from the base, main.
      Left out as secret or excluded: .env.
    ");

    // Once a review has begun, taking the change back does not end it.
    let mut story = Story::new();
    story.run([
        CRASHES.after_writing("agents.output/a", ""),
        Disappoints,
        says("", "COMPLETE").after_writing(CODE, "old"),
    ]);
    assert_eq!(story.world.attempts.len(), 4);
    let mut story = Story::new();
    story.run([ABORTED]);
    story.world.write(CODE, "old");
    assert_eq!(story.run([]).launched, 1);
}

#[test]
fn the_size_of_a_change_counts_the_lines_of_its_hunks() {
    let patch = "diff --git a/a b/a\n--- a/a\n@@ -1 +0,0 @@\n-file\n-diff --git \ndiff --git a/a b/a\n@@ -0,0 +1 @@\n+link\n\
        diff --git a/b.pem b/b.pem\n+++ b/b.pem\n@@ -1 +1 @@\n same\n-hidden\n+hidden\n";
    let mut story = Story::new();
    story.replying(diff(patch), is_compare).run([]);
    let forecast = story.turns.iter().find_map(|turn| turn.forecast.clone()).unwrap();
    assert_eq!((forecast.files, forecast.lines_added, forecast.lines_removed), (2, 2, 3));
    assert_eq!(forecast.withheld, ["x.snap", "b.pem"]);
    assert!(story.job(0).prompt.contains("+link") && !story.job(0).prompt.contains("+hidden"));
}

#[test]
fn the_base_is_recorded_when_the_plan_opens() {
    let requests = |story: &Story| {
        let request = |action: &Action| match action {
            Action::Snapshot(it) => Some(format!("{:?} or {:?}, under way: {}", it.base, it.fallback, it.under_way)),
            _ => None,
        };
        story.actions().filter_map(request).collect::<Vec<_>>().join("\n")
    };
    let mut story = Story::new();
    story.settings().base = Some("develop".to_owned());
    assert!(story.run([]).notes.is_empty());
    assert_snapshot!(requests(&story), @r#"
    ["develop"] or None, under way: true
    ["develop"] or Some("0"), under way: true
    "#);
    assert!(story.run([]).notes.is_empty());
    story.world.commit();
    story.settings().base = Some("HEAD".to_owned());
    assert!(story.run([]).notes[0].starts_with("The base was recorded"));
    assert_snapshot!(requests(&story), @r#"
    ["develop"] or Some("0"), under way: false
    ["HEAD"] or None, under way: false
    "#);
}

#[test]
fn the_host_is_asked_for_a_snapshot_or_a_difference_only_when_it_may_be_new() {
    let mut story = Story::new();
    story.run([CRASHES.after_writing("left.md", ""), Disappoints, CRASHES]);
    let letter = |action: &Action| match action {
        Action::Snapshot(_) => Some("snapshot".to_owned()),
        Action::Compare((span, _)) => Some(format!("{}..{}", span.before, span.after)),
        Action::Wait(_) => Some("wait\n".to_owned()),
        _ => None,
    };
    assert_snapshot!(story.actions().filter_map(letter).collect::<Vec<_>>().join(" "), @"
    snapshot 0..1 wait
     snapshot 1..2 snapshot wait
     snapshot snapshot 0..2 wait
     snapshot wait
     snapshot 0..3 1..3 wait
     snapshot
    ");
}

#[test]
fn a_plan_keeps_its_spec_and_one_that_opened_with_no_base_takes_the_callers() {
    let mut story = Story::new();
    (story.settings().spec, story.workspace().versioned) = (Some(SPEC.to_owned()), false);
    story.play(Goal::Open, []);
    (story.settings().spec, story.workspace().versioned) = (None, true);
    story.settings().base = Some("develop".to_owned());
    story.run([]);
    assert!(story.job(0).prompt.contains("The plan document: plan.md"));
    assert_eq!(story.turns.iter().find_map(|turn| turn.forecast.clone()).unwrap().base, ["develop"]);
}
