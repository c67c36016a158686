//! A reviewer's timeout never strands finished work.

use std::io::{BufRead, BufReader};

use crate::support::*;

const LEDGER: &str = ".review-budget/deferred-work.md";
const SPEC: &str = "---\ntitle: Refunds\nstatus: in-review\n---\nstatus: draft\n";
/// Over its token limit at once, which counts as a timeout and takes no time.
const RAMBLES: &str = "[[rule]]\ngate = 'code-review'\ndo = 'ramble'\n";
const SALVAGE: &str = "max_tokens = 5000\non_timeout = 'salvage-if-done'";

fn finished_work(scenario: &str, gate: &str) -> Project {
    let project = Project::new(scenario);
    project.write("spec.md", SPEC).write("app.py", "the work\n").configure("verify = ['true']\nspec = 'spec.md'", gate);
    project
}

fn commits(project: &Project) -> usize {
    project.git("rev-list main..").lines().count() - 1
}

#[test]
fn every_setting_against_every_ending() {
    let endings = [
        ("completed", "", ""),
        ("timeout", "do = 'ramble'", "timeout = '400ms'"),
        ("stall", "do = 'hang'", "stall = '400ms'"),
        ("over budget", "do = 'ramble'", "max_tokens = 5000"),
        ("turn limit", "do = 'ramble'", "max_turns = 3"),
        ("crash", "do = 'crash'", ""),
        ("environment fault", "do = 'overloaded'", ""),
        ("user's stop", "do = 'hang'", ""),
    ];
    let check = |(ending, rule, limit): (&str, &str, &str),
                 setting: &str,
                 [is_done, is_green, is_isolated]: [bool; 3]| {
        let case = format!("{setting}, {ending}, done {is_done}, green {is_green}, isolated {is_isolated}");
        let project = Project::new(&format!("[[rule]]\n{rule}"));
        let mode = if is_isolated { "hardened-pipeline" } else { "host-direct" };
        project.write("app.py", "the work\n").configure(
            &format!("verify = ['{is_green}']\nmode = '{mode}'"),
            &format!("{limit}\non_timeout = '{setting}'"),
        );
        let harness = project.spawn(&format!("run --review-only {}", if is_done { "--done" } else { "" }));
        if ending == "user's stop" {
            wait_until("the reviewer runs", || !project.launches().is_empty());
            signal(&harness, rustix::process::Signal::INT);
        }
        let ran = Ran::of(harness);

        let is_timeout = ["timeout", "stall", "over budget"].contains(&ending);
        let (status, launches) = match (ending, setting) {
            ("completed", _) => (if is_green { "APPROVED" } else { "CHANGES_REQUESTED" }, 1),
            ("user's stop", _) => ("ABORTED", 1),
            (_, "defer") if is_timeout => ("DEFERRED", 1),
            (_, "salvage-if-done") if is_timeout && is_done && is_green && !is_isolated => ("SALVAGED", 1),
            _ => ("HELD", 2),
        };
        assert_eq!((ran.status(), ran.json["launched"].as_u64()), (status, Some(launches)), "{case}\n{}", ran.stderr);
        let entries = project.read(LEDGER).matches("### DW-").count();
        assert_eq!(
            (commits(&project), entries),
            (usize::from(status == "SALVAGED"), usize::from(matches!(status, "SALVAGED" | "DEFERRED"))),
            "{case}"
        );
        let kept_diffs = files_in(&project.root.join("state-work"))
            .iter()
            .filter(|path| path.extension().is_some_and(|it| it == "diff"))
            .count();
        assert_eq!(
            (kept_diffs > 0, project.read("app.py").as_str()),
            (is_isolated && is_timeout, "the work\n"),
            "{case}"
        );
    };
    std::thread::scope(|scope| {
        for setting in ["retry", "salvage-if-done", "defer"] {
            scope.spawn(move || {
                endings.iter().for_each(|ending| {
                    (0..8).for_each(|bits| check(*ending, setting, [1, 2, 4].map(|bit| bits & bit != 0)))
                })
            });
        }
    });
}

#[test]
fn finished_work_whose_reviewer_times_out_is_committed_after_one_launch() {
    let project = finished_work(RAMBLES, "timeout = '1s'\non_timeout = 'salvage-if-done'");
    project.write(".env", "secret\n").write("new.py", "new\n");
    let ran = project.run("run").expect(4, "SALVAGED");
    assert_eq!((project.launches().len(), commits(&project), ran.spent()), (1, 1, (0, 0)));
    assert_eq!(project.git("show --format= --name-only"), format!("{LEDGER}\napp.py\nnew.py\nspec.md"));
    assert_eq!(
        project.git("log -1 --format=%an%n%(trailers:key=Review-Owed)"),
        "Test\nReview-Owed: code-review initial of branch-feature (DW-1)"
    );
    assert_eq!(
        (project.read("spec.md"), project.git("status --porcelain")),
        (SPEC.replace("in-review", "done"), "?? .env".to_owned())
    );
    insta::with_settings!({filters => vec![("[0-9a-f]{12,}", "ID")]}, { insta::assert_snapshot!(project.read(LEDGER)) });

    assert_eq!(project.events("")[3..], ["attempt-failed", "review-timeout-salvage", "gate-ended"]);
    project.run("run").expect(4, "SALVAGED");
    project.run("status --check").expect(4, "SALVAGED");
    assert_eq!((project.launches().len(), commits(&project)), (1, 1));
}

#[test]
fn by_default_the_same_timeout_is_retried_once_and_holds() {
    let project = finished_work(RAMBLES, "timeout = '1s'");
    assert_eq!(project.run("run").expect_hold("PRIMARY_REVIEW_UNAVAILABLE").spent(), (0, 0));
    assert_eq!((project.launches().len(), commits(&project), project.findings().len()), (2, 0, 0));
    assert!(project.events("").contains(&"review-retry".to_owned()));
}

#[test]
fn red_verify_commands_leave_the_branch_and_the_spec_untouched() {
    let project = finished_work(RAMBLES, "");
    project
        .configure("verify = ['true', 'false']\nspec = 'spec.md'", SALVAGE)
        .run("run")
        .expect_hold("PRIMARY_REVIEW_UNAVAILABLE");
    assert_eq!((commits(&project), project.read("spec.md"), project.read(LEDGER)), (0, SPEC.to_owned(), String::new()));
    assert!(project.events("").contains(&"review-timeout-salvage-failed".to_owned()));
}

#[test]
fn nothing_that_a_dead_reviewer_wrote_is_in_the_commit() {
    let first = "[[rule]]\nordinal = 0\ndo = 'ramble'\nwrite.'first.txt' = 'DEAD'\n";
    let second = format!(
        "[[rule]]\ndo = 'ramble'\nwrite = {{'app.py' = 'DEAD', 'second.txt' = 'DEAD', '{LEDGER}' = 'DEAD'}}\nshell = 'echo DEAD >> spec.md; git add -A'"
    );
    let project = finished_work(&format!("{first}{second}"), &format!("{SALVAGE}\nsalvage_after = 2"));
    let ran = project.run("run").expect(4, "SALVAGED");
    assert!(!project.git("show").contains("DEAD") && project.git("show HEAD:app.py") == "the work");
    assert!(
        project.read("app.py") == "DEAD"
            && ran.json["notes"].to_string().contains("app.py, spec.md, first.txt, second.txt"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_reviewer_cannot_declare_the_work_done() {
    let project = finished_work("[[rule]]\ndo = 'ramble'\nwrite.'spec.md' = \"---\\nstatus: done\\n---\\n\"", SALVAGE);
    project.write("spec.md", "---\nstatus: draft\n---\n").run("run --done").expect_hold("WRITE_FENCE");
    assert_eq!(commits(&project), 0);
}

#[test]
fn work_that_is_committed_already_needs_only_the_ledger_entry() {
    let project = finished_work(RAMBLES, SALVAGE);
    project.write("spec.md", "---\nstatus: done\n---\n").commit().run("run").expect(4, "SALVAGED");
    assert_eq!(project.git("show --format= --name-only"), LEDGER);
}

#[test]
fn a_hook_that_refuses_or_alters_the_commit_fails_the_salvage_and_changes_nothing() {
    let hooks = [
        ("pre-commit", "echo lint failed; exit 1"),
        ("pre-commit", "git update-index --chmod=+x app.py"),
        ("commit-msg", "echo rewritten > \"$1\""),
        ("pre-commit", "sleep 600"),
    ];
    for (name, script) in hooks {
        let project = finished_work(RAMBLES, "");
        project.configure(
            "verify = ['true']\nspec = 'spec.md'\nverify_timeout = '2s'",
            &format!("{SALVAGE}\nsalvage_after = 2"),
        );
        project.executable(&format!("app/.git/hooks/{name}"), script);
        project.write(LEDGER, "# Ours\n").git("add app.py");
        let index = std::fs::read(project.app.join(".git/index")).unwrap();
        assert!(
            project.run("run").expect_hold("PRIMARY_REVIEW_UNAVAILABLE").json["notes"].to_string().contains("hook"),
            "{script}"
        );
        assert_eq!(
            (commits(&project), project.read("spec.md"), project.read(LEDGER)),
            (0, SPEC.to_owned(), "# Ours\n".to_owned())
        );
        assert!(index == std::fs::read(project.app.join(".git/index")).unwrap());
    }
}

#[test]
fn the_users_hooks_see_the_commit_and_may_add_to_its_message() {
    let project = finished_work(RAMBLES, SALVAGE);
    project.executable("app/.git/hooks/pre-commit", "git diff --cached --name-only > ../staged");
    project.executable("app/.git/hooks/commit-msg", "echo 'Change-Id: 1' >> \"$1\"");
    project.run("run").expect(4, "SALVAGED");
    assert!(
        project.read("../staged").contains("app.py") && project.git("log -1 --format=%B").ends_with("Change-Id: 1")
    );
}

#[test]
fn later_gates_run_after_a_salvage_open_findings_are_archived_and_the_plan_is_not_approved() {
    let project = finished_work(
        &format!(
            "[[rule]]\ngate = 'code-review'\nstep = 'initial'\ndo = 'reject'\n[[rule]]\nrole = 'corrector'\n{RAMBLES}"
        ),
        SALVAGE,
    );
    let ran = project.run("run --gate code-review --gate qa").expect(4, "SALVAGED");
    assert_eq!((ran.text("/gates/1/status"), ran.spent()), ("APPROVED", (1, 1)));
    assert_eq!(
        project.findings().iter().map(|entry| entry["kind"].as_str().unwrap()).collect::<Vec<_>>(),
        ["archive", "ledger"]
    );
}

#[test]
fn a_deferral_keeps_the_work_blocks_another_plans_salvage_and_can_be_resumed() {
    let project = finished_work(RAMBLES, "max_tokens = 5000\non_timeout = 'defer'");
    let first = project.run("run --gate code-review --gate qa").expect(6, "DEFERRED");
    let again = project.run(&first.resume()).expect(6, "DEFERRED");
    assert_eq!((project.launches().len(), commits(&project), project.findings().len()), (2, 0, 1));

    project.configure("verify = ['true']\nspec = 'spec.md'", SALVAGE);
    assert!(project.run("run --plan other").expect(5, "HELD").text("/notes/0").contains("under DW-1"));
    project.scenario("").run(&again.resume()).expect(0, "APPROVED");
    assert_eq!((commits(&project), project.findings().len()), (0, 0));
}

#[test]
fn a_recommended_follow_up_is_refiled_and_buys_no_dispatch() {
    let by_review =
        Project::with_script(&APPROVE.replace("attempt:", "followup_review_recommended: true\\nattempt:"), "text", "");
    let by_spec = finished_work("", "");
    by_spec.write("spec.md", "---\nfollowup_review_recommended: True\n---\n");
    for project in [by_review, by_spec] {
        assert_eq!(project.run("run").expect(0, "APPROVED").json["launched"], 1);
        assert_eq!(project.findings()[0]["origin"], "review-budget-followup");
    }
}

#[test]
fn frontmatter_reads_as_people_save_it_and_only_the_status_changes() {
    let done = [
        (
            "\u{feff}---\r\nStatus: \"In-Review\" # soon\r\nx: 1\r\n---\r\nstatus: in-review",
            "\u{feff}---\r\nStatus: \"done\" # soon\r\nx: 1\r\n---\r\nstatus: in-review",
        ),
        (
            "--- \n# note\nowner:\n  status: draft\n'status':   in-review\t# c\n---",
            "--- \n# note\nowner:\n  status: draft\n'status':   done\t# c\n---",
        ),
        ("---\nSTATUS: 'Done'\n---\n", "---\nSTATUS: 'Done'\n---\n"),
    ];
    for (before, after) in done {
        let project = finished_work(RAMBLES, SALVAGE);
        project.write("spec.md", before).run("run").expect(4, "SALVAGED");
        assert_eq!((project.read("spec.md").as_str(), project.git("status --porcelain").as_str()), (after, ""));
    }
    for not_done in [
        "status: done\n",
        "---\nstatus: done\n",
        "---\nstatus: not done\n---\n",
        "---\nstatus: done\nstatus: draft\n---\n",
        "---\n# status: done\n---\n",
    ] {
        assert_eq!(
            finished_work(RAMBLES, SALVAGE).write("spec.md", not_done).run("run").status(),
            "HELD",
            "{not_done}"
        );
    }
}

#[test]
fn the_ledger_is_safe_to_edit_by_hand_and_never_gets_a_duplicate() {
    let by_hand = "\u{feff}# Debts\r\n\r\n### dw-41: Mine\r\n\r\n- **Origin:** manual\r\n- **Status:** \"Open\" # ask\r\n\r\n### DW-7: Old\r\nstatus: DONE 2026-01-01";
    let project = finished_work(RAMBLES, SALVAGE);
    project.write(LEDGER, by_hand).run("run").expect(4, "SALVAGED");
    let ledger = project.read(LEDGER);
    assert!(ledger.starts_with(&format!("{by_hand}\r\n\r\n### DW-42: ")) && !ledger.replace("\r\n", "").contains('\n'));
    assert_eq!(project.findings().len(), 2);
    project.run("findings --resolve dw-41").expect(0, "OK");
    assert_eq!(
        project.read(LEDGER),
        ledger.replace("\"Open\"", &format!("\"done {}\"", jiff::Timestamp::now().strftime("%F")))
    );
    project.run("findings --resolve DW-99").expect(2, "ERROR");

    let project = finished_work(RAMBLES, SALVAGE);
    project
        .write(
            LEDGER,
            "### DW-3: Owed\r\norigin: Review-Timeout-Salvage\r\nsource_spec: \"spec.md\"\r\nstatus: open\r\n",
        )
        .run("run")
        .expect(4, "SALVAGED");
    assert_eq!(project.findings().len(), 1);
}

#[test]
fn an_archive_item_can_be_marked_resolved() {
    let project = Project::new(ALWAYS_REJECTS);
    let id = project.run("run").text("/findings/0/archive_id").to_owned();
    project.run(&format!("findings --resolve {}", id.to_lowercase())).expect(0, "OK");
    assert_eq!((project.findings().len(), project.run("findings --all").text("/findings/0/status")), (0, "resolved"));
    assert!(!project.read(".review-budget/tbr/index.md").contains(&id));
}

#[test]
fn a_salvage_a_hold_and_a_deferral_notify_by_file_desktop_and_command() {
    for (gate, event) in [
        (SALVAGE, "review-timeout-salvage"),
        ("max_tokens = 5000", "hold"),
        ("max_tokens = 5000\non_timeout = 'defer'", "deferred"),
    ] {
        let project = finished_work(RAMBLES, "");
        project.executable(
            if cfg!(target_os = "macos") { "bin/osascript" } else { "bin/notify-send" },
            "echo \"$@\" > ../desktop",
        );
        project
            .configure("verify = ['true']\nspec = 'spec.md'\nnotify = ['sh', '-c', 'cat > ../told']", gate)
            .run("run");
        let told = json_lines(&project.read("../told"));
        assert_eq!((&told[0]["event"], &told[0]["version"]), (&event.into(), &1.into()));
        assert!(
            project.read("../state/ATTENTION").contains(event) && project.read("../desktop").contains("branch-feature")
        );
        assert!(!project.read("../told").contains("hold-"), "a notification may be read by a model");
    }
}

#[test]
fn a_notification_that_fails_changes_nothing() {
    for command in ["['false']", "['no-such-program']"] {
        let project = finished_work(RAMBLES, "");
        project.executable("bin/notify-send", "exit 1");
        project
            .write("../state/ATTENTION/in-the-way", "")
            .configure(&format!("verify = ['true']\nspec = 'spec.md'\nnotify = {command}"), SALVAGE);
        assert_eq!(project.run("run").expect(4, "SALVAGED").stderr.matches("warning:").count(), 2);
    }
}

#[test]
fn a_follower_gets_every_event_once_and_goes_on_to_the_successor() {
    let project = Project::new(REJECTS_ONCE);
    let mut follower = project.spawn("log --follow");
    project.run("run");
    let mut expected = json_lines(&project.run("log").stdout);
    let mut lines = BufReader::new(follower.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap());
    assert_eq!(lines.by_ref().take(expected.len()).collect::<Vec<_>>(), expected);

    project.write("app.py", "later\n").run("run --new-plan --review-only");
    expected = [format!("log --plan branch-feature+1 --after {}", expected.len()), "log".to_owned()]
        .iter()
        .flat_map(|log| json_lines(&project.run(log).stdout))
        .collect();
    let followed: Vec<_> = lines.take(expected.len()).collect();
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert_eq!((followed, &expected[0]["event"]), (expected.clone(), &"plan-succeeded".into()));
}

#[test]
fn files_that_the_verify_commands_created_are_not_salvaged() {
    let project = finished_work(RAMBLES, "");
    project
        .configure("verify = ['echo cache > tests.cache']\nspec = 'spec.md'", SALVAGE)
        .run("run")
        .expect(4, "SALVAGED");
    assert_eq!(project.git("status --porcelain"), "?? tests.cache");
}
