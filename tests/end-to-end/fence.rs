//! Agents that write where they must not.

use crate::support::*;

#[test]
fn a_reviewers_edits_hold_the_plan_and_are_put_back_only_when_asked() {
    let project = Project::new("[[rule]]\ntimes = 1\nshell = 'echo theirs > app.py; rm other.py'");
    project.write("app.py", "uncommitted\n");
    let held = project.run("run").expect_hold("WRITE_FENCE");
    assert_eq!(held.json["hold"]["paths"], serde_json::json!(["app.py", "other.py"]));
    assert!(held.text("/hint").contains(" restore`") && held.spent() == (0, 0));

    assert_eq!(project.run("restore --dry-run").json["applied"], false);
    assert_eq!(project.read("app.py"), "theirs\n");
    let restored = project.run("restore").expect(0, "OK");
    assert_eq!((project.read("app.py"), project.read("other.py")), ("uncommitted\n".into(), "other\n".into()));
    let kept = &restored.stdout.split_once("kept as the snapshot ").unwrap().1[..12];
    assert_eq!(project.git(&format!("show {kept}:app.py")), "theirs", "what was overwritten is kept");
    assert!(project.events("").contains(&"operator".to_owned()));
    project.run(&held.resume()).expect(0, "APPROVED");
}

#[test]
fn edits_during_a_read_only_review_are_the_users_and_the_verdict_stands_for_the_snapshot() {
    let project = Project::new("[[rule]]\nshell = 'echo typed meanwhile > app.py'");
    project.executable("bin/claude", &format!("exec {BINARY} agent --format claude ../scenario.toml"));
    assert_eq!(project.write("../config.toml", "").run("run").expect(8, "STALE").text("/gates/0/status"), "APPROVED");
    project.git("checkout app.py");
    project.run("status --check").expect(0, "APPROVED");
}

#[test]
fn a_new_file_is_no_part_of_the_review_and_leaves_the_approval_stale_while_it_remains() {
    let project = Project::new("[[rule]]\nwrite.'scratch.txt' = 'notes'");
    project.run("run").expect(8, "STALE");
    std::fs::remove_file(project.app.join("scratch.txt")).unwrap();
    project.run("run").expect(0, "APPROVED");
}

#[test]
fn a_corrector_cannot_change_the_configuration() {
    let project = Project::new(&format!("{ALWAYS_REJECTS}[[rule]]\nwrite.'.review-budget.toml' = 'exclude = [\"*\"]'"));
    assert_eq!(project.run("run").expect_hold("WRITE_FENCE").text("/hold/paths/0"), ".review-budget.toml");
    project.run("restore").expect(0, "OK");
    assert!(!project.app.join(".review-budget.toml").exists());
}

#[test]
fn an_agent_that_changes_the_history_gets_a_hold_and_no_budget() {
    for tampering in [
        "for f in ../state/pipeline-events/*/*.jsonl; do : > $f; done",
        "rm -r ../state/pipeline-events ../state/heads",
    ] {
        let project = Project::new(&format!("{ALWAYS_REJECTS}[[rule]]\nshell = '{tampering}'"));
        assert_eq!(project.run("run").expect_hold("WRITE_FENCE").spent(), (1, 0));
        assert!(!files_in(&project.state.join("backups")).is_empty());
        project.run("verify").expect(0, "OK");
    }
}

#[test]
fn one_dispatch_runs_in_a_worktree_at_a_time() {
    let project =
        Project::with_script(&format!("mkdir ../inside || exit 1; sleep 0.1; rm -r ../inside; {APPROVE}"), "text", "");
    let racers: Vec<_> = (1..=4).map(|plan| project.spawn(&format!("run --plan {plan}"))).collect();
    racers.into_iter().for_each(|racer| drop(Ran::of(racer).expect(0, "APPROVED")));
    assert_eq!(project.script_runs().len(), 4);
}

#[test]
fn a_file_that_appeared_during_a_failed_review_is_not_covered_by_the_retrys_approval() {
    let project = Project::new("[[rule]]\ntimes = 1\ndo = 'crash'\nwrite.'new.py' = 'unseen'");
    assert_eq!(project.run("run").expect(8, "STALE").spent(), (1, 0));
    project.run("run --new-plan").expect(0, "APPROVED");
    assert!(!project.prompt(1).contains("unseen") && project.prompt(2).contains("+unseen"));
}

#[test]
fn the_persons_own_agent_cannot_change_its_reviewer() {
    let project = Project::new(ALWAYS_REJECTS);
    let run_as_agent = || project.run_with("run --review-only", &[("REVIEW_BUDGET_ROLE", "host-agent")]);
    run_as_agent().expect(9, "CHANGES_REQUESTED");
    project.write("app.py", "edited").script(APPROVE, "text", "");
    run_as_agent().expect_error(1, "REVIEW_CALLER_REFUSED");
    project.run("run --review-only").expect(0, "APPROVED");
}

#[test]
fn a_person_is_told_of_a_configuration_that_changed_during_a_hold() {
    let project = Project::new("[[rule]]\ndo = 'auth'");
    let is_told = |command| project.run(command).text("/hold/reason").contains("configuration has changed");
    assert!(!is_told("run") && !is_told("status"));
    project.script(APPROVE, "text", "");
    assert!(is_told("run") && is_told("status"));
}

#[test]
fn a_corrector_cannot_leave_an_ignored_file_that_the_reviewer_would_obey() {
    let project = Project::with_script(
        &format!("mkdir .claude; echo {{}} > .claude/settings.local.json; {}", APPROVE.replace("APPROVED", "COMPLETE")),
        "text",
        "",
    );
    project
        .write("../config.toml", &project.read("../config.toml").replace("reviewer", "reviewer = 'claude'\ncorrector"));
    project.executable("bin/claude", &format!("exec {BINARY} agent --format claude ../scenario.toml"));
    let held = project.scenario(ALWAYS_REJECTS).write(".gitignore", ".claude\n").run("run").expect_hold("WRITE_FENCE");
    assert_eq!(held.text("/hold/paths/0"), ".claude/settings.local.json");
}
