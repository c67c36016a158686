//! Work and findings survive agents, commands and `git clean`.

use std::fs::File;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const DISCARDS_EVERYTHING: &str = "git checkout -q -- .; git clean -fdq";

#[test]
fn a_correction_that_wipes_the_change_holds_and_is_undone_even_after_git_has_collected_it() {
    let project = Project::honest(DISCARDS_EVERYTHING, "");
    project.git("reset -q main");
    project.write("bad.py", "DEFECT\n").run("run").expect_hold("WRITE_FENCE");
    project.git("gc -q --prune=now");
    project.run("restore").expect(0, "OK");
    assert_eq!([project.read("app.py"), project.read("bad.py")], ["one\ntwo\n", "DEFECT\n"]);
}

#[test]
fn a_verify_command_that_discards_an_edit_holds() {
    for command in ["git checkout -q -- other.py", "echo generated, do not edit > other.py"] {
        let project = Project::honest("true", &format!("verify = ['{command}']"));
        project.write("other.py", "precious edit\n").run("run").expect_hold("WRITE_FENCE");
        project.run("restore").expect(0, "OK");
        assert_eq!(project.read("other.py"), "precious edit\n");
    }
}

#[test]
fn a_correction_that_leaves_only_a_token_edit_holds() {
    let project = Project::honest("git checkout -q -- .; echo todo >> app.py", "");
    let work: String = (0..50).map(|n| format!("line{n} DEFECT\n")).collect();
    project.write("app.py", &work).run("run").expect_hold("WRITE_FENCE");
}

#[test]
fn deleting_or_overwriting_a_withheld_file_holds() {
    for (corrector, top) in [("rm .env", ""), ("echo KEY= > .env", ""), ("true", "verify = ['echo KEY= > .env']")] {
        let project = Project::honest(&format!("{corrector}; echo fixed > app.py"), top);
        let ran = project.write("app.py", "DEFECT\n").write(".env", "KEY=1\n").run("run").expect_hold("WRITE_FENCE");
        assert_eq!(ran.json["hold"]["paths"], json!([".env"]));
    }
}

#[test]
fn review_only_does_not_finish_a_correction_that_another_run_began() {
    let project = Project::honest("touch ../begun; exec sleep 30", "");
    let first = project.write("app.py", "DEFECT\n").spawn("run");
    wait_until("the correction runs", || project.root.join("begun").exists());
    signal(&first, Signal::INT);
    Ran::of(first);
    project.run("run --review-only").expect(9, "CHANGES_REQUESTED");
    assert_eq!(project.script_runs(), ["reviewer", "corrector"]);
}

#[test]
fn a_run_in_a_conflicted_merge_is_refused() {
    let project = Project::new("");
    project.sh(
        "git switch -q main; echo theirs >> app.py; git commit -qam theirs; git switch -q feature; ! git merge main",
    );
    project.run("run").expect_error(2, "REVIEW_MERGE_UNFINISHED");
    assert!(project.launches().is_empty());
}

#[test]
fn the_archive_comes_back_after_git_clean() {
    let project = Project::new(ALWAYS_REJECTS);
    project.run("run").expect(3, "CLOSED_WITH_TBR");
    let before = project.findings();
    project.git("clean -fdxq");
    assert!(!before.is_empty() && project.findings() == before);
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    let project = Project::new(ALWAYS_REJECTS);
    project.run("run");
    for command in ["findings --format sarif", "report --output -", "log", "status --json"] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        assert_eq!(Ran::from(project.command(command).stdout(full).output().unwrap()).code, Some(1), "{command}");
    }
}

#[test]
#[ignore = "slow"]
fn the_largest_reports_and_answers_do_not_wedge_a_plan() {
    let project =
        Project::with_script("cat > /dev/null; sed s/TOKEN/$REVIEW_BUDGET_ATTEMPT/ ../$REVIEW_BUDGET_STEP", "text", "");
    let reply = |step: &str, outcome: serde_json::Value, verdict: &str| {
        let routing = format!("<!-- ROUTING\nverdict: {verdict}\nattempt: TOKEN\n-->");
        project.write(&format!("../{step}"), &format!("```pidex-review-outcome-v1\n{outcome}\n```\n{routing}\n"));
    };
    let finding = |n| json!({"severity": "High", "title": format!("{n} {}", "word ".repeat(43)), "file": "app.py"});
    reply("initial", json!({"findings": (0..4990).map(finding).collect::<Vec<_>>()}), "REJECTED");
    let answer = |n| json!({"id": format!("F-{n}"), "action": "fixed", "note": "note ".repeat(72)});
    for step in ["correction1", "correction2"] {
        reply(step, json!({"answers": (1..=4990).map(answer).collect::<Vec<_>>()}), "COMPLETE");
    }
    // A later review may put off as many again, while the first ones stay open.
    for (step, word) in [("review1", "New"), ("review2", "Odd")] {
        let put_off = format!(r#""disposition":"tbr_immediate","title":"{word} "#);
        project.write(&format!("../{step}"), &project.read("../initial").replace(r#""title":""#, &put_off));
    }
    project.run("run").expect(3, "CLOSED_WITH_TBR");
}
