//! When one plan may follow another, and what it takes along.

use crate::prelude::*;

fn new_plan() -> Goal {
    run_with(|run| run.succession = Succession::Now)
}

fn closed(mut story: Story) -> Story {
    story.run([
        Disappoints,
        Succeeds,
        Disappoints,
        Succeeds,
        rejects(json!(["Left", {"title": "Filed", "disposition": "defer"}])),
    ]);
    story.forget();
    story
}

#[test]
fn a_successor_reviews_what_changed_since_the_approval() {
    let mut story = Story::new();
    story.context.argument = Some("first".to_owned());
    story.play(new_plan(), []);
    story.forget();
    story.play(new_plan(), []);
    story.world.write("later.rs", "second");
    story.play(new_plan(), [AsksForDecision]);
    story.context.argument = None;
    story.world.write("later.rs", "third");
    story.play(new_plan(), []);
    assert_snapshot!(story.told(), @"
    = NothingToReview, code-review 1+0, launched 0
      Nothing has changed since plan-001 was approved.
    PlanSucceeded: closed; plan-001+2 follows it
    PlanOpened: opened to follow plan-001
    initial AttemptStarted: reviewer started as reviewer
    initial AttemptFailed USER_DECISION_REQUIRED: reviewer gave no result (decision): it could not review.
    initial Hold USER_DECISION_REQUIRED!: The reviewer reviewer needs a decision: it could not review.
    = Held, code-review 0+0 next initial, launched 1
      The successor has a pipeline id of its own. From now on, name `plan-001-2-…` or none.
    PlanSucceeded: closed; plan-001+3 follows it
    PlanOpened: opened to follow plan-001+2
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult APPROVED: approved
    GateEnded APPROVED: the gate is approved
    = Approved, mergeable, code-review 1+0, launched 1
    ");
    story.world.write("last.rs", "fourth");
    story.play(new_plan(), []);
    let shown = |story: &Story, index| ["+new", "+third", "+fourth"].map(|line| story.job(index).prompt.contains(line));
    assert_eq!([shown(&story, 2), shown(&story, 3)], [[false, true, false], [false, false, true]]);
    story.world.rebase("upstream.rs", "");
    story.world.write("last.rs", "fourth, edited");
    assert_eq!((&*story.play(new_plan(), []).plan, shown(&story, 4)), ("plan-001+5", [true; 3]));
}

#[test]
fn each_gate_keeps_its_own_last_approval() {
    let mut story = Story::new();
    story.use_gates(&[Gate::CodeReview, Gate::Qa]);
    story.run([Succeeds, AsksForDecision]);
    story.play(new_plan(), []);
    assert!(story.world.attempts.iter().all(|attempt| attempt.job.prompt.contains("## The change\n")));
    let mut story = Story::new();
    story.use_gates(&[Gate::CodeReview, Gate::Qa]);
    story.run([Succeeds, AsksForDecision]);
    story.world.write("later.rs", "");
    story.play(new_plan(), []);
    assert_eq!([2, 3].map(|index| story.job(index).prompt.contains("+new")), [false, true]);
}

#[test]
fn a_closed_plan_is_followed_only_once_the_change_differs() {
    let mut story = closed(Story::new());
    story.refused(new_plan());
    story.world.write(CODE, "old");
    story.play(new_plan(), []);
    story.world.write(CODE, "edited");
    let outcome = story.play(new_plan(), [ABORTED]);
    assert_snapshot!(story.told(), @"
    = SuccessorRefused: plan-001 spent its code-review budget on this very change, so it gets no successor until the change differs
    = NothingToReview, code-review 3+2, launched 0
      Changed since the review: code.rs.
      Nothing differs from the base, main.
    PlanSucceeded: closed; plan-001+2 follows it
    PlanOpened: opened to follow plan-001
    initial AttemptStarted: reviewer started as reviewer
    initial AttemptFailed FAILED_TO_RUN: reviewer gave no result (aborted): it failed
    = Aborted, code-review 0+0 next initial, launched 1
    ");
    assert_snapshot!(listed(&outcome.findings), @r#"F-2 active Medium "Left""#);
    assert_eq!(story.journal()[0].findings, outcome.findings);
    assert!(outcome.findings[0].archive_id.is_some());

    story.run([]);
    story.world.write(CODE, "edited again");
    assert_eq!(story.play(new_plan(), []).findings, []);
}

#[test]
fn a_successor_takes_up_what_a_held_round_had_reported() {
    let mut story = Story::new();
    story.use_lanes(&["a"], Some("judge"));
    let reported =
        rejects(json!([{"title": "Again", "detail": "Now."}, "New", {"title": "Put off", "disposition": "defer"}]));
    let first_round = [rejects(json!(["Earlier", "Again"])), rejects(json!(["Old advice"])), Succeeds, Succeeds];
    story.run(first_round.into_iter().chain([reported, rejects(json!(["New advice"])), AsksForDecision]));
    story.settings().installed = names(&["pi"]);
    let at_another_gate = run_with(|run| (run.succession, run.gates) = (Succession::Now, vec![Gate::Qa]));
    assert_snapshot!(listed(&story.play(at_another_gate, []).findings), @r#"
    F-2 active Medium "Again" "Now."
    F-4 active Medium "New"
    F-1 active Medium "Earlier"
    F-3 advice Medium "Old advice"
    F-5 advice Medium "Put off"
    F-6 advice Medium "New advice"
    "#);
}

#[test]
fn an_unfinished_plan_an_agent_and_another_branch_get_no_successor() {
    let mut story = Story::on_branch();
    story.play(Goal::Open, []);
    assert_eq!(story.refused(new_plan()), ErrorCode::SuccessorRefused);
    story.run([ABORTED]);
    assert_eq!(story.refused(new_plan()), ErrorCode::SuccessorRefused);
    story.run([CRASHES]);
    story.forget();
    story.caller = Caller::HostAgent;
    story.refused(new_plan());
    (story.caller, story.branch) = (Caller::Person, None);
    story.refused(new_plan());
    let mut unopened = Story::new();
    unopened.world.plan = "plan-001+2".into();
    assert_eq!(unopened.refused(run()), ErrorCode::SuccessorRefused);
    assert_snapshot!(story.told(), @"
    = CallerRefused: only a person can give a change a new budget, and this is an agent's shell
    = SuccessorRefused: branch-work belongs to the branch `work`, which is not checked out here
    ");
}

#[test]
fn a_crash_amid_the_rows_of_an_authors_correction_buys_no_successor() {
    let (mut story, by_author) = (Story::new(), || run_with(|run| run.correction = Correction::Author));
    story.play(by_author(), [Disappoints]);
    story.world.write(CODE, "new\nmended");
    story.crash_after("spawn_entered", by_author(), []);
    assert_eq!(story.refused(new_plan()), ErrorCode::SuccessorRefused);
    assert_eq!(story.play(by_author(), []).gates[0].reviews, 2);
}

#[test]
fn another_base_is_a_reason_for_a_successor() {
    let mut story = Story::new();
    story.world.commit();
    story.world.write("later.rs", "");
    story.run([]);
    story.settings().base = Some("HEAD".to_owned());
    let outcome = story.play(new_plan(), []);
    assert!(outcome.mergeable && outcome.notes.is_empty() && !story.job(1).prompt.contains("+new"));
}

#[test]
fn a_damaged_plan_is_followed_and_its_approvals_are_not_trusted() {
    let damages: [fn(&mut World); 3] = [
        |world| world.provenance.fault = Some("it is odd".to_owned()),
        |world| world.provenance.split.push(SplitGate { gate: Gate::CodeReview, location: "elsewhere".to_owned() }),
        |world| (world.rows, world.provenance.pipeline_id) = (Vec::new(), None),
    ];
    for (index, damage) in damages.into_iter().enumerate() {
        let mut story = Story::new();
        story.run([]);
        story.world.write("later.rs", "");
        damage(&mut story.world);
        assert!(story.attempt(run(), []).is_err());
        assert!(
            story
                .attempt(
                    run_with(|run| (run.succession, run.occasion) = (Succession::OnNewOccasion, Some("new".into()))),
                    []
                )
                .is_err()
        );
        assert_eq!(story.play(new_plan(), []).plan, "plan-001+2");
        assert!(story.job(1).prompt.contains("+new"));
        assert_eq!(story.told().contains("PlanSucceeded"), index == 1);
    }
}

#[test]
fn a_crash_between_closing_and_opening_is_finished_by_the_next_run() {
    let mut story = Story::new();
    story.run([AsksForDecision]);
    story.crash_after("plan_succeeded", new_plan(), []);
    story.forget();
    story.refused(dispatch(Step::Initial, None));
    story.status();
    let mut damaged = Story::new();
    damaged.world = story.world.clone();
    damaged.world.provenance.fault = Some("it is odd".to_owned());
    assert_eq!(damaged.refused(run()), ErrorCode::HistoryInvalid);
    story.run([]);
    assert_snapshot!(story.told(), @"
    = HistoryInvalid: plan-001 was closed for plan-001+2, which has not been opened
    = Superseded, code-review 0+0 next initial, launched 0
      This plan is closed, and plan-001+2 follows it.
    PlanOpened: opened to follow plan-001
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult APPROVED: approved
    GateEnded APPROVED: the gate is approved
    = Approved, mergeable, code-review 1+0, launched 1
    ");
}

#[test]
fn a_reviewers_report_stays_out_of_the_successors_change() {
    let mut story = Story::new();
    story.run([Says("<!-- ROUTING\nverdict: APPROVED\ncontext_file: a.md\n-->".to_owned()).after_writing("a.md", "")]);
    story.world.write(CODE, "edited");
    story.play(new_plan(), []);
    assert!(!story.job(1).prompt.contains("a.md"));
}

#[test]
fn a_new_prompt_opens_a_successor_for_a_stale_plan_under_the_same_configuration() {
    let on = |prompt: Option<&str>| {
        run_with(|run| (run.succession, run.occasion) = (Succession::OnNewOccasion, prompt.map(str::to_owned)))
    };
    let mut story = Story::on_branch();
    story.caller = Caller::HostAgent;
    story.play(on(Some("first")), []);
    assert_eq!(story.play(on(Some("second")), []).status, Status::Approved);
    story.world.write(CODE, "edited");
    assert_eq!([Some("first"), None].map(|prompt| story.play(on(prompt), []).status), [Status::Stale; 2]);
    story.world.config_version += 1;
    assert_eq!(story.refused(on(Some("second"))), ErrorCode::CallerRefused);
    story.world.write(CODE, "old");
    assert_eq!(story.play(on(Some("second")), []).status, Status::NothingToReview);
    story.world.write(CODE, "edited");
    story.world.config_version -= 1;
    assert_eq!(story.play(on(Some("second")), []).plan, "branch-work+2");
}

#[test]
fn a_finding_that_outlasts_a_successor_too_keeps_its_one_item() {
    let mut story = closed(Story::new());
    story.world.write(CODE, "edited");
    let left = || rejects(json!(["Left"]));
    let outcome = story.play(new_plan(), [left(), Succeeds, left(), Succeeds, left()]);
    assert_eq!((outcome.status, story.world.archive.len()), (Status::ClosedWithTbr, 2));
}
