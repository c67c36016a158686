//! No agent outlives its attempt, and no output is too much.

use std::fs;

use rustix::process::Signal;

use crate::support::*;

/// An agent with a child that ignores SIGTERM and, on Linux, one that leaves its session.
const STUBBORN: &str = "
    test -e ../pids && exec sh ../second-try
    (trap '' TERM; while :; do sleep 1; done) & echo $! >> ../starting
    if command -v setsid >/dev/null; then setsid sleep 600 & echo $! >> ../starting; fi
    trap 'touch ../asked-politely; exit' TERM
    echo $$ >> ../starting; mv ../starting ../pids; sleep 600 & wait";

fn stubborn(gate: &str) -> Project {
    let project = Project::with_script(STUBBORN, "text", gate);
    project.write("../second-try", APPROVE);
    project
}

fn none_runs(project: &Project) -> bool {
    project.read("../pids").lines().count() >= 2 && !project.read("../pids").lines().any(is_running)
}

#[test]
fn a_timeout_ends_the_whole_tree_politely_and_then_by_force() {
    let project = stubborn("timeout = '2s'");
    project.run("run").expect(0, "APPROVED");
    assert!(none_runs(&project) && project.root.join("asked-politely").exists());
    assert!(project.rows().iter().any(|row| row["metadata"]["outcome"] == "TIMED_OUT"));
}

#[test]
fn ctrl_c_or_the_harnesss_death_ends_the_tree_and_spends_one_ordinal() {
    for sent in [Signal::INT, Signal::TERM, Signal::KILL] {
        let project = stubborn("");
        let harness = project.spawn("run");
        wait_until("the agent runs", || project.root.join("pids").exists());
        signal(&harness, sent);
        let ran = Ran::of(harness);
        if sent == Signal::KILL {
            wait_until("the agent is gone", || none_runs(&project));
        } else {
            assert!(ran.expect(130, "ABORTED").spent() == (0, 0) && none_runs(&project));
        }
        project.run("run").expect(0, "APPROVED");
        assert_eq!(project.rows().last().unwrap()["metadata"]["physicalOrdinal"], 1);
    }
}

#[test]
fn two_aborts_exhaust_a_generation() {
    let project = Project::new("[[rule]]\ndo = 'hang'");
    for launches in 1..=2 {
        let harness = project.spawn("run");
        wait_until("the agent runs", || project.launches().len() == launches);
        signal(&harness, Signal::INT);
        Ran::of(harness).expect(130, "ABORTED");
    }
    project.run("run").expect_hold("PRIMARY_REVIEW_UNAVAILABLE");
    assert_eq!(project.launches().len(), 2);
}

#[test]
fn a_supervisor_that_is_killed_costs_one_attempt_and_leaves_no_agent() {
    let project = Project::with_script(
        &format!("test -e ../pid || {{ echo $$ > ../pid; sleep 0.2; kill -9 $PPID; sleep 600; }}; {APPROVE}"),
        "text",
        "",
    );
    project.run("run").expect(0, "APPROVED");
    assert!(project.script_runs().len() == 2 && !is_running(&project.read("../pid")));
}

#[test]
fn an_attempt_with_no_evidence_fails_closed_until_an_operator_gives_it_up() {
    let project = Project::new("[[rule]]\nordinal = 0\ndo = 'hang'");
    let harness = project.spawn("run");
    wait_until("the agent runs", || project.launches().len() == 1);
    signal(&harness, Signal::KILL);
    Ran::of(harness);
    let record = || files_in(&project.state).into_iter().find(|path| path.ends_with("exit.json"));
    wait_until("the supervisor is done", || record().is_some());

    // Evidence of another attempt is none.
    let mut evidence: serde_json::Value = serde_json::from_slice(&fs::read(record().unwrap()).unwrap()).unwrap();
    evidence["token"] = "another".into();
    fs::write(record().unwrap(), evidence.to_string()).unwrap();
    assert!(project.run("run").text("/hint").contains("review-budget recover"));
    fs::remove_dir_all(project.state.join("attempts")).unwrap();
    assert_eq!((project.run("run").code, project.launches().len()), (Some(1), 1));

    assert!(project.run("recover --dry-run").text("/steps/0").contains("as dead"));
    assert_eq!(project.run("run").code, Some(1));
    project.run("recover").expect(0, "OK");
    project.run("run").expect(0, "APPROVED");
    assert_eq!(project.launches()[1]["ordinal"], 1);
}

#[test]
fn log_shows_an_attempts_prompt_and_output_for_thirty_days() {
    let project = Project::with_script(&format!("echo to stderr >&2; {APPROVE}"), "text", "");
    project.run("run");
    let log = project.run("log --attempt last");
    assert!(
        log.text("/prompt").contains("+two")
            && log.text("/stdout").contains("APPROVED")
            && log.text("/stderr") == "to stderr\n"
    );

    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(31 * 24 * 60 * 60);
    for path in files_in(&project.state.join("attempts")) {
        [&path, path.parent().unwrap()]
            .iter()
            .for_each(|path| fs::File::open(path).unwrap().set_modified(long_ago).unwrap());
    }
    project.run("run --plan another");
    project.run(&format!("log --attempt {}", log.text("/attempt"))).expect_error(2, "REVIEW_NOT_FOUND");
}

#[test]
#[cfg(target_os = "linux")]
fn a_gigabyte_of_output_and_one_giant_line_are_read_in_bounded_memory() {
    let tool_result =
        r#"{"type":"user","message":{"role":"user","content":[{"tool_use_id":"1","type":"tool_result","content":""#;
    let many_lines = format!("yes '{tool_result}{}\"}}]}}}}' | head -c 1000000000; echo", "x".repeat(4000));
    let one_line = format!("printf '%s' '{tool_result}'; head -c 70000000 /dev/zero | tr '\\0' x; echo '\"}}]}}}}'");
    let peaks =
        r#"grep VmHWM /proc/$PPID/status /proc/$(sed -n 's/^PPid:\s*//p' /proc/$PPID/status)/status -h > ../peaks"#;
    for (output, format, skips) in [
        (&many_lines, "claude", false),
        (&many_lines, "text", false),
        (&one_line, "claude", true),
        (&one_line, "text", false),
    ] {
        let project = Project::with_script(
            &format!("{output}; {peaks}; exec {BINARY} agent --format {format} ../scenario.toml"),
            format,
            "",
        );
        let ran = project.run("run").expect(0, "APPROVED");
        assert_eq!(ran.text("/notes/0").contains("Skipped 1 line"), skips);
        let peaks_kib: Vec<u64> =
            project.read("../peaks").split_whitespace().filter_map(|word| word.parse().ok()).collect();
        println!("{format}: the supervisor and the harness peaked at {peaks_kib:?} KiB");
        assert!(peaks_kib.len() == 2 && peaks_kib.iter().all(|peak| *peak < 64 << 10), "{peaks_kib:?}");
        assert!(files_in(&project.state).iter().all(|path| fs::metadata(path).unwrap().len() < 10 << 20));
    }
}

#[test]
fn what_a_killed_or_failed_run_left_is_removed_after_thirty_days() {
    let project = Project::new("");
    project.run("run").expect(0, "APPROVED");
    let attempts = fs::read_dir(project.state.join("attempts")).unwrap().next().unwrap().unwrap().path();
    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(31 * 24 * 60 * 60);
    for name in ["old", "kept", ".pruned"] {
        let _ = fs::create_dir(attempts.join(name));
        fs::File::open(attempts.join(name)).unwrap().set_modified(long_ago).unwrap();
    }
    let files =
        ["exchange/old/a", "worktrees/old/a", "worktrees/kept/a", "worktrees/kept.diff", "worktrees/anothers/a"];
    let paths = files.map(|file| project.write(&format!("../state/work/{file}"), "").state.join("work").join(file));
    project.run("run --plan another").expect(0, "APPROVED");
    assert_eq!(paths.map(|path| path.exists()), [false, false, false, false, true]);
}

#[test]
fn a_supervisor_that_dies_is_named_as_the_cause() {
    let held =
        Project::with_script("kill -9 $PPID; sleep 5", "text", "").run("run").expect_hold("PRIMARY_REVIEW_UNAVAILABLE");
    // It may or may not have reported the start by then.
    assert!(["its supervisor", "signal: 9"].iter().all(|words| held.text("/hold/reason").contains(words)), "{held:?}");
}

#[test]
fn no_agent_starts_if_its_witness_cannot_be_written() {
    let project = Project::new("");
    project.sh("touch .git/refs/review-budget");
    let held = project.run("run");
    assert!(held.text("/hold/reason").contains("update-ref") && project.launches().is_empty(), "{held:?}");
}

#[test]
fn verbose_logs_commands_and_processes_and_no_prompt() {
    let project = Project::new("");
    let ran = project.write("app.py", "PRIVATE\n").run("run --verbose").expect(0, "APPROVED");
    assert!(
        ["\"update-ref\"", "stored", "started", "ended"].iter().all(|word| ran.stderr.contains(word)),
        "{}",
        ran.stderr
    );
    assert!(!ran.stderr.contains("PRIVATE") && !project.run("run").stderr.contains("update-ref"));
}
