//! An orchestrator does by single steps all that `run` and `queue` do.

use crate::support::*;

fn step(plan: u32, step: &str) -> String {
    format!("dispatch --plan {plan} --gate code-review --step {step}")
}

fn sequences(project: &Project, arguments: &str) -> Vec<u64> {
    json_lines(&project.run(arguments).stdout).iter().map(|event| event["sequence"].as_u64().unwrap()).collect()
}

#[test]
fn its_own_correction_spends_the_step_and_launches_nothing() {
    let project = Project::new(ALWAYS_REJECTS);
    project.run("open --plan 7");
    project.run(&step(7, "initial --corrected")).expect_error(1, "REVIEW_DISPATCH_DENIED");
    project.run(&step(7, "initial")).expect(9, "CHANGES_REQUESTED");
    assert_eq!(project.run(&step(7, "correction1 --corrected")).expect(9, "CHANGES_REQUESTED").spent(), (1, 0));
    for _ in 0..2 {
        assert_eq!(
            project.write("app.py", "mine\n").run(&step(7, "correction1 --corrected")).expect(0, "OPEN").spent(),
            (1, 1)
        );
    }
    project.run(&step(7, "review1")).expect(9, "CHANGES_REQUESTED");
    project.run(&step(7, "correction2 --corrected --answer deliberate")).expect(0, "OPEN");
    project.run(&step(7, "review2")).expect(3, "CLOSED_WITH_TBR");
    assert!(project.steps() == ["initial", "review1", "review2"] && project.prompt(2).contains("deliberate"));
}

#[test]
fn it_opens_a_successor_and_a_reader_of_the_log_misses_no_event() {
    let project = Project::new("");
    project.run("open --plan 7 --new-plan").expect_error(1, "REVIEW_AUTHORITY_NOT_FOUND");
    project.run("open --plan 7");
    project.run("open --plan 7 --new-plan").expect_error(1, "REVIEW_SUCCESSOR_REFUSED");
    project.run(&step(7, "initial")).expect(0, "APPROVED");
    project.run("open --plan 7 --new-plan").expect(7, "NOTHING_TO_REVIEW");
    let read = *sequences(&project, "log --plan 7").last().unwrap();

    project.write("app.py", "more\n");
    project
        .run_with("open --plan 7 --new-plan", &[("REVIEW_BUDGET_ROLE", "host-agent")])
        .expect_error(1, "REVIEW_CALLER_REFUSED");
    for _ in 0..2 {
        assert_eq!(project.run("open --plan 7 --new-plan").expect(0, "OPEN").text("/plan"), "plan-007+2");
    }
    project.run(&step(7, "initial")).expect(0, "APPROVED");
    let news = ["plan-succeeded", "plan-opened", "attempt-started", "review-result", "gate-ended"];
    assert_eq!(project.events(&format!("--plan 7 --after {read}")), news);
    assert_eq!(sequences(&project, "log --plan 7 --after 0"), Vec::from_iter(1..=read + 5));
    assert_eq!(sequences(&project, &format!("log --plan 7 --after {}", read + 3)), [read + 4, read + 5]);
}

#[test]
fn stories_on_one_branch_are_each_reviewed_alone_and_stay_approved() {
    let project = Project::new("");
    project.run("open --plan 1");
    project.run("open --plan 2 --after 1").expect_error(1, "REVIEW_DISPATCH_DENIED");
    project.write("first.py", "first story\n").run(&step(1, "initial")).expect(0, "APPROVED");
    assert!(project.run("open --plan 2 --after 1").text("/message").contains("first commit first.py"));
    project
        .commit()
        .write("unseen.py", "x\n")
        .commit()
        .run("open --plan 2 --after 1")
        .expect_error(1, "REVIEW_DISPATCH_DENIED");
    project.git("reset -q --hard HEAD~");
    project.run("open --plan 2 --after 1").expect(0, "OPEN");
    project.write("first.py", "second story\n").commit().run("open --plan 2 --after 1").expect(0, "OPEN");
    project.run(&step(2, "initial")).expect(0, "APPROVED");
    assert!(project.prompt(1).contains("+second story") && !project.prompt(1).contains("+two"));

    assert_eq!(project.run("status --all").of_plans("status"), ["APPROVED"; 2]);
    assert_eq!(project.run("status --check --plan 1").expect(0, "APPROVED").json["mergeable"], false);
    project.run("status --check --plan 2").expect(0, "APPROVED");
    project.run("run").expect(0, "APPROVED");
    project.run("open --plan 3 --after feature").expect_error(1, "REVIEW_DISPATCH_DENIED");
}

#[test]
fn no_check_passes_on_top_of_a_story_that_was_not_approved() {
    let project = Project::new("[[rule]]\nplan = '1'\nrole = 'reviewer'\ndo = 'reject'");
    project.run("run --plan 1").expect(3, "CLOSED_WITH_TBR");
    for plan in [2, 3] {
        project.run(&format!("open --plan {plan} --after {}", plan - 1)).expect(0, "OPEN");
        project.write("story.py", &format!("{plan}\n")).commit().run(&step(plan, "initial")).expect(0, "APPROVED");
        assert!(
            project
                .run(&format!("status --check --plan {plan}"))
                .expect(8, "STALE")
                .stdout
                .contains("this story follows")
        );
    }
    project.write("story.py", "more\n").run("run --plan 3 --new-plan").expect(0, "APPROVED");
    project.commit().run("status --check --plan 3").expect(8, "STALE");
}

#[test]
fn open_does_not_wait_for_another_plans_agent() {
    let project = Project::with_script(&format!("until test -e ../go; do sleep 0.05; done\n{APPROVE}"), "text", "");
    let review = project.spawn("run");
    wait_until("the review runs", || project.script_runs().len() == 1);
    let mut open = project.spawn("open --plan 8");
    wait_until("the plan is open", || open.try_wait().unwrap().is_some());
    project.write("../go", "");
    Ran::of(open).expect(0, "OPEN");
    Ran::of(review).expect(0, "APPROVED");
}
