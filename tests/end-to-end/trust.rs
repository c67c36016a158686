//! A branch does not choose its own review.

use std::io::Write;
use std::process::Stdio;

use crate::support::*;

const CONFIGURATION: &str =
    "[provider.own]\ncommand = ['touch', '../ran']\nformat = 'exit-code'\n[gate.code-review]\nreviewer = 'own'\n";

/// With no `--config`.
fn run(project: &Project, arguments: &str) -> Ran {
    project.program(BINARY).arg("--json").args(arguments.split(' ')).output().unwrap().into()
}

fn has_run(project: &Project) -> bool {
    project.root.join("ran").exists()
}

#[test]
fn a_configuration_that_the_commits_bring_runs_nothing() {
    for setup in ["cp ../own .review-budget.toml", "cp ../own own; ln -s own .review-budget.toml"] {
        let project = Project::new("");
        project.write("../own", CONFIGURATION).sh(setup);
        let ran = run(project.commit(), "run").expect_error(2, "REVIEW_CONFIGURATION_UNTRUSTED");
        assert!(ran.text("/hint").contains("--config"), "{ran:?}");
        assert!(run(&project, "status --check").code != Some(0) && !has_run(&project));
    }
}

#[test]
fn one_that_the_user_wrote_works_and_may_then_be_committed() {
    let project = Project::new("");
    run(project.write(".review-budget.toml", CONFIGURATION), "run").expect(0, "APPROVED");
    run(project.commit(), "status --check").expect(0, "APPROVED");
}

#[test]
fn a_linked_worktree_does_not_borrow_another_branchs_configuration() {
    let mut project = Project::new("");
    project.write(".review-budget.toml", CONFIGURATION).commit().git("worktree add -qb linked ../linked main");
    project.app = project.root.join("linked");
    run(project.write("app.py", "more\n"), "run").expect_error(2, "REVIEW_CONFIGURATION_UNTRUSTED");
    project.git("branch -f main feature");
    run(&project, "run").expect(0, "APPROVED");
}

#[test]
#[ignore = "needs `script`, for a terminal"]
fn a_person_agrees_once_for_each_text() {
    let project = Project::new("");
    project.write(".review-budget.toml", CONFIGURATION).commit();
    let answer = |answer: &str| {
        let mut script = project.program(which::which("script").unwrap());
        script.args(["--quiet", "--return", "--command", &format!("{BINARY} run"), "/dev/null"]).env("TERM", "xterm");
        let mut terminal = script.stdin(Stdio::piped()).spawn().unwrap();
        writeln!(terminal.stdin.as_ref().unwrap(), "{answer}").unwrap();
        let _open_until_the_end = terminal.stdin.take();
        Ran::of(terminal)
    };
    let refused = answer("n");
    assert!(refused.code == Some(2) && refused.stdout.contains("'touch'") && !has_run(&project), "{refused:?}");
    assert!(answer("y").code == Some(0) && has_run(&project));

    project.git("switch -qc another");
    run(&project, "run").expect(0, "APPROVED");
    project.write(".review-budget.toml", &CONFIGURATION.replace("ran", "other")).commit();
    run(&project, "run --new-plan").expect_error(2, "REVIEW_CONFIGURATION_UNTRUSTED");
}
