//! A person overrules findings, and works through those that were left open.

use crate::support::{ALWAYS_REJECTS, LEAVES_TWO, OBJECTS_ONCE, Project};

const DISMISS: &str = "dismiss F-1 --reason deliberate";

fn rejected() -> Project {
    let project = Project::new(OBJECTS_ONCE);
    project.run("run --review-only").expect(9, "CHANGES_REQUESTED");
    project
}

#[test]
fn a_wrong_finding_is_undone_dismissed_and_never_met_again() {
    let project = Project::new(OBJECTS_ONCE);
    project.run("run").expect(0, "APPROVED");
    assert_eq!(project.run("undo").states(), ["active"]);
    assert!(project.read("app.py") == "one\ntwo\n" && !project.passes_check());

    assert_eq!(project.run("status --all").text("/plans/0/status"), "STALE");
    assert_eq!(project.run(DISMISS).states(), ["dismissed"]);
    let checked = project.run("status --check").expect(0, "CLOSED_WITH_TBR");
    assert!(checked.json["mergeable"] == true && checked.json["gates"][0]["overruled"] == true);
    project.run("run").expect(0, "CLOSED_WITH_TBR");
    assert_eq!(project.steps(), ["initial", "correction1", "review1"]);

    project.sh("git switch -q main; git merge -q feature; git switch -qc next");
    project.write("app.py", "one\ntwo\n\n\nmore\n").commit();
    let next = project.run("run");
    assert_eq!((next.code, next.states(), next.spent()), (Some(0), vec!["dismissed"], (1, 0)), "{}", next.stdout);
    assert!(project.prompt(3).contains("deliberate") && project.passes_check() && project.findings().is_empty());
}

#[test]
fn a_rejection_that_was_overruled_makes_no_later_edit_its_correction() {
    let project = Project::new(OBJECTS_ONCE);
    project.run("run").expect(0, "APPROVED");
    project.run("undo");
    project.run(DISMISS);
    project.write("app.py", "one\ntwo\n\n\nmine\n").run("run --new-plan");
    assert!(project.passes_check());
}

#[test]
fn the_same_finding_on_other_code_blocks_again() {
    let project = rejected();
    project.run(DISMISS);
    project.git("switch -qc next main");
    project.write("app.py", "one\nsomething else\n").commit();
    assert_eq!(project.run("run --review-only").expect(9, "CHANGES_REQUESTED").states(), ["active"]);
}

#[test]
fn a_dismissal_passes_only_the_change_that_was_reviewed_and_only_until_it_is_taken_back() {
    let project = rejected();
    project.run(DISMISS);
    assert!(project.passes_check());
    assert!(!project.write("other.py", "unreviewed\n").passes_check());
    assert!(project.write("other.py", "other\n").passes_check());

    let listed = project.run("dismiss --list").expect(0, "OK");
    assert_eq!(listed.text("/dismissals/0/reason"), "deliberate");
    project.run(&format!("dismiss --undo {:.6}", listed.text("/dismissals/0/id"))).expect(0, "OK");
    assert!(!project.passes_check() && project.run("dismiss --list").json["dismissals"][0].is_null());
    assert_eq!(project.run("status").spent(), (1, 0));
}

#[test]
fn one_blocker_that_stands_keeps_the_check_failing() {
    let project = Project::new(&OBJECTS_ONCE.replace("}]", "}, { severity = 'High', title = 'It leaks' }]"));
    project.run("run --review-only");
    assert_eq!(project.run(DISMISS).states(), ["dismissed", "active"]);
    assert!(!project.passes_check());
    for format in ["sarif", "github"] {
        let export = project.run_plain(&format!("findings --format {format}")).stdout;
        assert!(export.contains("It leaks") && !export.contains("It overwrites"), "{export}");
    }
    project.run("dismiss code-review/f-2 --reason private");
    assert!(project.passes_check());
}

#[test]
fn no_agent_can_dismiss_undo_or_open_a_plan_of_its_choosing() {
    let project = Project::new(&format!("{OBJECTS_ONCE}{LEAVES_TWO}"));
    project.run("run").expect(0, "APPROVED");
    let item = project.findings()[0]["id"].as_str().unwrap().to_owned();
    project.run(&format!("dismiss {} --reason fine", project.findings()[1]["id"].as_str().unwrap()));
    project.git("add -A");
    let commands = [
        &format!("dismiss {item} --reason mine"),
        "dismiss F-2 --reason mine",
        "dismiss --undo F-3",
        &format!("fix {item}"),
        &format!("findings --resolve {item}"),
        "undo",
        "run --staged",
        "run --range main..HEAD",
        "run --path app.py",
    ];
    for caller in [("REVIEW_BUDGET_ROLE", "host-agent"), ("REVIEW_BUDGET_ROLE", "corrector")] {
        for command in commands {
            let ran = project.run_with(command, &[caller]);
            assert_eq!(ran.text("/code"), "REVIEW_CALLER_REFUSED", "{command} by {caller:?}: {}", ran.stdout);
        }
    }
    assert_eq!((project.steps().len(), project.findings().len()), (3, 1));
}

#[test]
fn a_dismissal_needs_a_reason_and_a_finding_that_is_open() {
    let project = Project::new(OBJECTS_ONCE);
    project.run("run");
    project.run("dismiss F-1").expect_error(2, "REVIEW_USAGE_INVALID");
    project.run("dismiss F-1 --reason=").expect_error(2, "REVIEW_CONFIGURATION_INVALID");
    project.run("dismiss F-9 --reason none").expect_error(2, "REVIEW_NOT_FOUND");
    assert!(project.run(DISMISS).expect_error(2, "REVIEW_NOT_FOUND").text("/message").contains("is fixed"));
}

fn with_backlog() -> Project {
    let project = Project::new(LEAVES_TWO);
    project.write("lib/util.py", "x\n").commit().run("run").expect(0, "APPROVED");
    project
}

fn titles(project: &Project, arguments: &str) -> Vec<String> {
    let listed = project.run(&format!("findings {arguments}")).expect(0, "OK");
    listed.json["findings"].as_array().unwrap().iter().map(|it| it["title"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_backlog_is_filtered_and_takes_every_name_that_is_shown() {
    let project = with_backlog();
    let id = project.findings()[0]["id"].as_str().unwrap().to_owned();
    for arguments in ["--severity medium", "--path app.py", "f-1", &id, &id[..9], &id[4..10]] {
        assert_eq!(titles(&project, arguments), ["It is slow"], "{arguments}");
    }
    assert_eq!(titles(&project, "--path lib/"), ["It is terse"]);
    assert_eq!(titles(&project, "--path li"), [""; 0]);
    project.git("switch -q main");
    assert_eq!(titles(&project, "--plan feature").len(), 2);
    assert_eq!(project.run("status --plan feature").text("/plan"), "branch-feature");
    project.run("findings --plan feature --resolve F-1 F-2").expect(0, "OK");
    assert!(project.findings().is_empty());
}

#[test]
fn a_finding_that_two_plans_left_open_is_listed_once_and_is_resolved_everywhere() {
    let project = with_backlog();
    project.git("switch -qc again");
    project.run("run").expect(0, "APPROVED");
    assert_eq!(titles(&project, ""), ["It is slow", "It is terse"]);
    project.run("findings --resolve F-1").expect(0, "OK");
    assert_eq!(titles(&project, ""), ["It is terse"]);
    for plan in ["again", "feature"] {
        assert_eq!(project.run(&format!("status --plan {plan}")).states(), ["resolved", "archived"]);
        assert!(!project.run_plain(&format!("findings --plan {plan} --format sarif")).stdout.contains("It is slow"));
    }
}

#[test]
fn fix_has_a_finding_corrected_and_closes_it_once_a_review_agrees() {
    let project = with_backlog();
    project.scenario("[[rule]]\nrole = 'corrector'\nshell = 'echo quick >> app.py'");
    let fixed = project.run("fix F-1").expect(0, "APPROVED");
    assert!(fixed.json["mergeable"] == false && project.prompt(1).contains("It is slow"));
    assert_eq!(project.steps(), ["initial", "correction1", "review1"]);
    assert_eq!(titles(&project, ""), ["It is terse"]);
    project.run("fix F-1").expect_error(2, "REVIEW_USAGE_INVALID");
    project.run(&format!("undo --plan {}", fixed.text("/plan")));
    assert_eq!((titles(&project, "").len(), &*project.read("app.py")), (2, "one\ntwo\n"));
}

#[test]
fn a_fix_that_changes_nothing_leaves_the_finding_open() {
    let project = with_backlog();
    project.write("notes.txt", "mine\n").scenario("").run("fix F-1");
    assert_eq!(titles(&project, ""), ["It is slow", "It is terse"]);
}

#[test]
fn a_fix_is_refused_where_the_findings_file_is_not() {
    let project = with_backlog();
    project.git("switch -q main");
    assert!(
        project.run("fix F-2 --plan feature").expect_error(2, "REVIEW_NOT_FOUND").text("/message").contains("not here")
    );
}

#[test]
fn a_dismissal_that_a_corrector_forges_holds_the_gate() {
    let project = rejected();
    project.run(DISMISS);
    project.sh("cp ../state/rulings/*.jsonl ../dismissal");
    project.run("dismiss --undo F-1");
    project.scenario("[[rule]]\nrole = 'corrector'\nshell = 'for log in ../state/rulings/*.jsonl; do cat ../dismissal >> $log; done'");
    assert!(project.run("run").expect_hold("WRITE_FENCE").text("/hold/reason").contains("was dismissed"));
    assert!(!project.passes_check());
}

#[test]
fn a_damaged_log_is_named_and_passes_nothing() {
    let project = rejected();
    project.run(DISMISS);
    project.sh("for log in ../state/rulings/*.jsonl; do echo oops >> $log; done");
    let refused = project.run("status --check").expect_error(1, "REVIEW_DOCUMENT_INVALID");
    assert!(refused.text("/message").contains("/state/rulings/"));
}

#[test]
fn a_rejection_says_how_to_correct_and_to_overrule_while_a_correction_is_left() {
    let project = Project::new(ALWAYS_REJECTS);
    let hint = project.run("run --review-only").text("/hint").to_owned();
    assert!(hint.starts_with("Correct the change") && hint.contains("dismiss F-1 --reason"), "{hint}");
    project.run("run").expect(3, "CLOSED_WITH_TBR");
    let replayed = project.run("dispatch --plan feature --gate code-review --step initial");
    assert!(!replayed.text("/hint").contains("Correct the change"), "{}", replayed.stdout);
}

#[test]
fn a_successor_is_not_assigned_what_a_person_closed_and_closes_what_it_finds_fixed() {
    let findings = ["Resolved", "Dismissed", "Mended"]
        .map(|it| format!("{{ severity = 'High', title = '{it} one', file = 'app.py' }}"));
    let project = Project::new(&format!("{ALWAYS_REJECTS}findings = [{}]", findings.join(", ")));
    project.run("run").expect(3, "CLOSED_WITH_TBR");
    project.run("findings --resolve F-1").expect(0, "OK");
    project.run("dismiss F-2 --reason fine").expect(0, "CLOSED_WITH_TBR");
    assert!(!project.passes_check());
    project.scenario("").write("app.py", "one\ntwo\nmended\n").run("run --new-plan").expect(0, "APPROVED");
    let prompt = project.prompt(5);
    assert!(prompt.contains("Mended one") && !prompt.contains("Resolved one"), "{prompt}");
    assert_eq!(titles(&project, ""), [""; 0]);
    assert!(project.commit().passes_check());
}

#[test]
fn a_finding_can_be_dismissed_while_its_correction_is_held() {
    let project = Project::new(&OBJECTS_ONCE.replace("shell = 'sed -i s/two/corrected/ app.py'", "do = 'auth'"));
    project.run("run").expect(5, "HELD");
    project.run(DISMISS).expect(0, "CLOSED_WITH_TBR");
    assert!(project.passes_check());
}
