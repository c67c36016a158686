//! Who may ask for what, and which dispatch is meant.

use review_budget_guest::Plan;

use crate::prelude::*;

fn as_family(step: Step, family: &str) -> Goal {
    dispatch(step, Some(family))
}

#[test]
fn each_step_launches_once_and_repeating_it_gives_its_result() {
    let mut story = Story::new();
    story.refused(Goal::Status);
    story.refused(dispatch(Step::Initial, None));
    story.play(Goal::Open, []);
    story.play(Goal::Open, []);
    story.refused(dispatch(Step::Review1, None));
    assert!(story.play(as_family(Step::Initial, "one"), [Disappoints]).reviewed);
    assert!(story.turns.iter().all(|turn| turn.forecast.is_none()));
    assert!(!story.play(dispatch(Step::Initial, None), []).reviewed);
    story.refused(as_family(Step::Initial, "two"));
    story.refused(dispatch_with(Step::Initial, |dispatch| dispatch.attempt_id = Some("other".to_owned())));
    assert!(!story.play(dispatch(Step::Correction1, None), []).reviewed);
    story.play(dispatch(Step::Review1, None), [AsksForDecision]);
    assert!(story.play(as_family(Step::Initial, "one"), []).hold.is_none());
    assert!(story.play(as_family(Step::Review2, "two"), []).hold.is_some());
    story.resume([]);
    story.play(as_family(Step::Review2, "two"), []);
    story.play(dispatch(Step::Correction1, None), []);
    story.world.write(CODE, "edited");
    story.play(dispatch(Step::Review1, None), []);
    assert_snapshot!(story.told(), @"
    = AuthorityNotFound: plan-001 has not been opened in this project
    = AuthorityNotFound: plan-001 has not been opened in this project
    PlanOpened: opened
    = Open, code-review 0+0 next initial, launched 0
    = Open, code-review 0+0 next initial, launched 0
    = DispatchDenied: review1 is not due at the code-review gate; initial is
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult CHANGES_REQUESTED: rejected, 1 to fix
    = ChangesRequested, code-review 1+0 next correction1, launched 1
    = ChangesRequested, code-review 1+0 next correction1, launched 0
    = DispatchDenied: initial of the code-review gate belongs to another run family or attempt id
    = DispatchDenied: initial of the code-review gate belongs to another run family or attempt id
    correction1 AttemptStarted: corrector started as corrector
    correction1 CorrectionResult READY_FOR_REVIEW: corrected
    = Open, code-review 1+1 next review1, launched 1
    review1 AttemptStarted: reviewer started as reviewer
    review1 AttemptFailed USER_DECISION_REQUIRED: reviewer gave no result (decision): it could not review.
    review1 Hold USER_DECISION_REQUIRED!: The reviewer reviewer needs a decision: it could not review.
    = Held, code-review 1+1 next review1, launched 1
    = ChangesRequested, code-review 1+1 next review1, launched 0
    = Held, code-review 1+1 next review1, launched 0
    review1 Resumed: a person resumed the hold
    review1 AttemptStarted: reviewer started as reviewer
    review1 ReviewResult APPROVED: approved, 1 fixed
    GateEnded APPROVED: the gate is approved
    = Approved, code-review 2+1, launched 1
    = Approved, code-review 2+1, launched 0
    = Open, code-review 2+1, launched 0
    = Stale, code-review 2+1, launched 0
    ");
}

#[test]
fn a_dispatch_with_a_bad_identity_or_artifact_is_refused() {
    let mut story = Story::opened();
    for family in ["-a", "a b", &"a".repeat(81)] {
        assert_eq!(story.refused(as_family(Step::Initial, family)), ErrorCode::IdentityInvalid);
    }
    let with = |attempt_id: &str, artifact: &str| {
        dispatch_with(Step::Initial, |it| {
            (it.attempt_id, it.artifact) = (Some(attempt_id.into()), Some(artifact.into()))
        })
    };
    assert_eq!(story.refused(with("a b", "a.md")), ErrorCode::IdentityInvalid);
    for path in ["", "../a.md", "/a.md"] {
        assert_eq!(story.refused(with("a", path)), ErrorCode::ConfigurationInvalid);
    }
    story.settings().workspace = None;
    assert_eq!(story.refused(with("a", "a.md")), ErrorCode::ConfigurationInvalid);
    assert_eq!(story.play(as_family(Step::Initial, &"a".repeat(80)), []).status, Status::Approved);
}

#[test]
fn the_first_context_that_is_present_names_the_pipeline_and_binds_it() {
    let context = |ids: [&str; 3]| {
        let [argument, running_pi, pidex] = ids.map(|id| Some(id.to_owned()));
        Context { argument, running_pi, pidex }
    };
    let mut story = Story::new();
    for id in ["a b", &"a".repeat(161)] {
        story.context = context([id, "", ""]);
        assert_eq!(story.refused(run()), ErrorCode::IdentityInvalid);
    }
    story.context = context([" ", " one ", "two"]);
    assert_eq!(story.play(Goal::Open, []).pipeline_id.unwrap(), "one");
    assert!(story.run([]).notes.is_empty());
    story.context = context(["two", "one", "one"]);
    assert_eq!(story.refused(Goal::Status), ErrorCode::ContextMismatch);

    for (id, family) in [("-.a", "a"), ("--", "run"), (&"a".repeat(160), &"a".repeat(80))] {
        let mut story = Story::new();
        story.context = context([id, "", ""]);
        story.run([]);
        assert!(story.world.rows[1].contains(&format!(r#""runFamilyId":"{family}""#)));
    }
}

#[test]
fn an_agents_shell_may_drive_only_its_branchs_plan_and_a_child_none() {
    for (caller, branch, goal, is_allowed) in [
        (Caller::HostAgent, "work", run(), true),
        (Caller::HostAgent, "work", Goal::Open, true),
        (Caller::HostAgent, "other", Goal::Open, false),
        (Caller::HostAgent, "work", Goal::Recover(Repair::Apply), false),
        (Caller::Child, "work", run(), false),
        (Caller::Person, "other", run(), true),
    ] {
        let mut story = Story::on_branch();
        (story.caller, story.branch) = (caller, Some(branch.to_owned()));
        let refusal = story.attempt(goal, []).err().map(|error| error.code);
        assert_eq!(refusal, (!is_allowed).then_some(ErrorCode::CallerRefused), "{caller:?} on {branch}");
    }
}

#[test]
fn gates_run_in_their_order_and_the_worst_is_the_plans() {
    let mut story = Story::new();
    story.use_gates(&[Gate::Qa, Gate::CodeReview, Gate::Security]);
    story.play(run_with(|run| run.gates = vec![Gate::Security]), []);
    story.play(Goal::Check, []);
    story.run([Disappoints, Succeeds, Disappoints, Succeeds, Disappoints, AsksForDecision]);
    story.resume([]);
    assert_snapshot!(story.told(), @"
    PlanOpened: opened
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult APPROVED: approved
    GateEnded APPROVED: the gate is approved
    = Approved, security 1+0, launched 1
      The qa gate was no part of this run, and has not passed yet.
    = Open, code-review 0+0 next initial, security 1+0, qa 0+0 next initial, launched 0
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult CHANGES_REQUESTED: rejected, 1 to fix
    correction1 AttemptStarted: corrector started as corrector
    correction1 CorrectionResult READY_FOR_REVIEW: corrected
    review1 AttemptStarted: reviewer started as reviewer
    review1 ReviewResult CHANGES_REQUESTED: rejected, 1 to fix
    correction2 AttemptStarted: corrector started as corrector
    correction2 CorrectionResult READY_FOR_REVIEW: corrected
    review2 AttemptStarted: reviewer started as reviewer
    > archive 1
    review2 ReviewResult CHANGES_REQUESTED: rejected, 1 left open
    GateEnded CLOSED_WITH_TBR: the budget is spent; what is left is archived
    initial AttemptStarted: reviewer started as reviewer
    initial AttemptFailed USER_DECISION_REQUIRED: reviewer gave no result (decision): it could not review.
    initial Hold USER_DECISION_REQUIRED!: The reviewer reviewer needs a decision: it could not review.
    = Held, code-review 3+2, security 1+0, qa 0+0 next initial, launched 6
    initial Resumed: a person resumed the hold
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult APPROVED: approved
    GateEnded APPROVED: the gate is approved
    = ClosedWithTbr, code-review 3+2, security 1+0 outdated, qa 1+0, launched 1
      The security gate ended before a later gate changed the files.
    ");
}

#[test]
fn a_plan_lists_the_gates_that_it_opened_with_or_has_touched() {
    let listed = |story: &mut Story| story.status().gates.iter().map(|gate| gate.gate).collect::<Vec<_>>();
    let mut story = Story::new();
    story.use_gates(&[Gate::Qa, Gate::Security]);
    story.play(Goal::Open, []);
    story.settings().gates.clear();
    assert_eq!(listed(&mut story), [Gate::CodeReview, Gate::Security, Gate::Qa]);

    let mut story = Story::new();
    story.use_gates(&[Gate::Qa, Gate::CodeReview]);
    story.settings().gates.clear();
    story.play(Goal::Open, []);
    assert_eq!(listed(&mut story), [Gate::CodeReview]);
    let report = story.play(dispatch_with(Step::Initial, |dispatch| dispatch.gate = Gate::Qa), []).gates.remove(0);
    assert_eq!((report.reviews_max, report.corrections_max, listed(&mut story)), (3, 2, vec![Gate::Qa]));
    story.run([]);
    assert_eq!(listed(&mut story), [Gate::CodeReview, Gate::Qa]);
}

#[test]
fn the_critic_needs_a_spec_that_exists_if_there_are_files() {
    let mut story = Story::new();
    story.use_gates(&[Gate::Critic]);
    story.refused(run());
    story.settings().spec = Some("missing.md".to_owned());
    story.refused(run());
    story.settings().workspace = None;
    story.run([]);
    story.play(Goal::Check, []);
    story.settings().workspace = Story::new().settings().workspace.take();
    story.settings().spec = None;
    story.run([]);
    assert_snapshot!(story.told(), @"
    = ConfigurationInvalid: the critic gate reviews a plan document, and no `spec` names one
    = ConfigurationInvalid: the spec missing.md does not exist
    PlanOpened: opened
    initial AttemptStarted: reviewer started as reviewer
    initial ReviewResult APPROVED: approved
    GateEnded APPROVED: the gate is approved
    = Approved, critic 1+0, launched 1
    = Stale, critic 1+0, launched 0
    = Approved, critic 1+0, launched 0
    ");
}

#[test]
fn a_run_says_once_what_it_can_cost() {
    let forecast = |story: &Story| {
        let [forecast] = story.turns.iter().flat_map(|turn| &turn.forecast).collect::<Vec<_>>()[..] else {
            panic!("not one")
        };
        forecast.clone()
    };
    let mut story = Story::new();
    story.use_lanes(&["second"], Some("judge"));
    story.use_gates(&[Gate::CodeReview, Gate::Qa]);
    story.world.write("a.key", "committed\nsecret");
    story.world.commit();
    story.world.write(".env", "new");
    story.run([Disappoints, Succeeds, Succeeds, ABORTED]);
    assert_snapshot!(format!("{:?}", forecast(&story)), @r#"Forecast { plan: "plan-001", title: "plan-001", base: ["refs/heads/main"], files: 2, paths: ["a.key", "code.rs"], lines-added: 3, lines-removed: 1, left-out: [LeftOut { path: ".env", reason: Omission::Secret }, LeftOut { path: "a.key", reason: Omission::Secret }], gates: [GateForecast { gate: Gate::CodeReview, reviewer: "reviewer", corrector: Some("corrector"), others: ["second", "judge"], parts: 1, diff-bytes: 233 }, GateForecast { gate: Gate::Qa, reviewer: "reviewer", corrector: Some("corrector"), others: ["second", "judge"], parts: 1, diff-bytes: 233 }], most-agent-runs: 44, unmetered: [] }"#);
    story.run([ABORTED]);
    assert_eq!(forecast(&story).most_agent_runs, 2 * (8 + 11));

    let mut story = Story::new();
    story.use_lanes(&["second"], None);
    story.play(run_with(|run| run.correction = Correction::Author), [Disappoints]);
    story.play(run_with(|run| run.correction = Correction::Answered(String::new())), []);
    assert_eq!((forecast(&story).most_agent_runs, forecast(&story).gates[0].corrector.clone()), (4, None));

    let mut story = Story::opened();
    story.use_gates(&[Gate::CodeReview, Gate::Qa]);
    story.play(dispatch_with(Step::Initial, |dispatch| dispatch.gate = Gate::Qa), [Disappoints]);
    story.play(run_with(|run| run.correction = Correction::Author), []);
    assert_eq!(forecast(&story).most_agent_runs, 4);
}

#[test]
fn a_call_that_is_not_due_is_refused_and_changes_nothing() {
    let world = Story::new().world;
    let request = |seed_bytes| Request {
        environment: Vec::new(),
        settings: world.settings.given(),
        caller: Caller::Person,
        context: Story::new().context,
        branch: None,
        seed: vec![0; seed_bytes],
    };
    let mut plan = Plan::new("/project".to_owned(), PLAN.to_owned());
    let mut errors = vec![plan.next(Reply::Done, NOW).unwrap_err(), plan.begin(Goal::Open, request(16)).unwrap_err()];
    plan.seal(&world.provenance).unwrap();
    errors.extend([
        plan.seal(&world.provenance).unwrap_err(),
        plan.begin(Goal::Open, request(15)).unwrap_err(),
        plan.intact_length().unwrap_err(),
    ]);
    plan.begin(Goal::Open, request(16)).unwrap();
    assert!(matches!(plan.next(Reply::Done, NOW).unwrap().action, Action::Snapshot(_)));
    errors.extend([plan.read(b"").unwrap_err(), plan.next(Reply::Done, NOW).unwrap_err()]);
    assert!(errors.iter().all(|error| error.code == ErrorCode::OutOfOrder), "{errors:?}");
    assert!(matches!(plan.next(Reply::Failed(String::new()), NOW).unwrap().action, Action::Finish(Err(_))));
    assert_eq!(plan.journal(0), Ok(Vec::new()));
    assert_eq!(Plan::new(String::new(), "7".to_owned()).read(b"").unwrap_err().code, ErrorCode::IdentityInvalid);
}

#[test]
fn an_authors_correction_can_name_no_artifact_that_would_hide_files() {
    let mut story = Story::new();
    story.play(Goal::Open, []);
    story.play(dispatch(Step::Initial, None), [Disappoints]);
    story.world.write(CODE, "edited");
    story.refused(dispatch_with(Step::Correction1, |dispatch| {
        (dispatch.correction, dispatch.artifact) = (Correction::Author, Some("src".to_owned()));
    }));
    assert!(story.told().contains("DispatchDenied: an author's correction launches no agent"));
}
