//! Failures cost no round: who is retried, who holds, and how a hold is resumed.

use crate::support::*;

/// The cause as it is reported, the rule that brings it about, the limit it needs, and whether it is retried.
const CAUSES: &[(&str, &str, &str, bool)] = &[
    ("transient", "do = 'crash'", "", true),
    ("transient", "do = 'overloaded'", "", true),
    ("timeout", "do = 'hang'", "timeout = '1500ms'", true),
    ("stall", "do = 'hang'", "stall = '1500ms'", true),
    ("turn-limit", "do = 'ramble'", "max_turns = 3", true),
    ("over-budget", "do = 'ramble'", "max_tokens = 9000", true),
    ("malformed", "do = 'silence'", "", true),
    ("malformed", "do = 'truncate'", "", true),
    ("rate-limit", "do = 'rate-limit'\nsay = 'Slow down. Try again in 10ms.'", "", true),
    ("quota", "do = 'quota'\nsay = 'Usage limit reached. Try again in 10ms.'", "", true),
    ("rate-limit", "do = 'rate-limit'\nsay = 'Slow down. Try again in 6 minutes.'", "", false),
    ("quota", "do = 'quota'", "", false),
    ("auth", "do = 'auth'", "", false),
    ("configuration", "do = 'misconfigured'", "", false),
    ("input-too-large", "do = 'too-large'", "", false),
];

/// A project in which this role plays the rule, and all before it go well.
fn failing(role: &str, rule: &str, limit: &str) -> Project {
    let first = if role == "corrector" { ALWAYS_REJECTS } else { "" };
    let project = Project::new(&format!("[[rule]]\nrole = '{role}'\n{rule}\n{first}"));
    let lane = match role {
        "secondary" => "secondary = ['second']",
        "adjudicator" => "adjudicator = 'judge'",
        _ => "",
    };
    project.configure("", &format!("{limit}\n{lane}"));
    project
}

fn attempt(project: &Project, role: &str, limit: &str) -> Ran {
    let flag = if limit.is_empty() {
        String::new()
    } else {
        format!("--{}", limit.replace('_', "-").replace(['=', '\''], ""))
    };
    if role == "worker" {
        project.run_on(&format!("exec --provider kit {flag}"), "the task")
    } else {
        project.run("run")
    }
}

fn launches_of(project: &Project, role: &str) -> usize {
    project.launches().iter().filter(|run| run["role"] == role).count()
}

fn check_every_cause(role: &str) {
    let malformed = [("malformed", "do = 'nonsense'", "", true)];
    std::thread::scope(|scope| {
        // Ordinary work has no verdict to leave out.
        for &(cause, rule, limit, is_retried) in CAUSES.iter().chain(malformed.iter().filter(|_| role != "worker")) {
            let check = move || {
                let project = failing(role, rule, limit);
                let ran = attempt(&project, role, limit);
                assert_eq!(launches_of(&project, role), 1 + usize::from(is_retried), "{role}: {rule}\n{}", ran.stdout);
                assert!(
                    ran.stderr.contains(&format!("({cause})")) || ran.stdout.contains(&format!("({cause})")),
                    "{role}: {rule}\n{}",
                    ran.stderr
                );
                match role {
                    "secondary" => {
                        assert_eq!(ran.expect(0, "APPROVED").text("/gates/0/degraded/0/status"), "DEGRADED_FAILED")
                    }
                    "reviewer" => assert_eq!(ran.expect_hold("PRIMARY_REVIEW_UNAVAILABLE").spent(), (0, 0)),
                    "worker" => drop(ran.expect_hold("ESSENTIAL_HOLD")),
                    _ => assert_eq!(ran.expect_hold("ESSENTIAL_HOLD").spent(), ((role == "corrector").into(), 0)),
                }
            };
            // Those that only wait do so side by side.
            if rule.contains("hang") { drop(scope.spawn(check)) } else { check() }
        }
    });

    let project = failing(role, "shell = 'echo >> ../config.toml'", "");
    attempt(&project, role, "").expect_hold("WRITE_FENCE");
    assert_eq!(launches_of(&project, role), 1, "{role}: write fence");

    let project = failing(role, "do = 'hang'", "");
    let mut command = project.command(if role == "worker" { "exec --provider kit --json" } else { "run --json" });
    let harness = command.stdin(std::fs::File::open(project.app.join("app.py")).unwrap()).spawn().unwrap();
    wait_until("it runs", || launches_of(&project, role) == 1);
    signal(&harness, rustix::process::Signal::INT);
    Ran::of(harness).expect(130, "ABORTED");
    assert_eq!(launches_of(&project, role), 1, "{role}: the user's abort");
}

#[test]
fn every_cause_for_the_reviewer() {
    check_every_cause("reviewer");
}

#[test]
fn every_cause_for_the_corrector() {
    check_every_cause("corrector");
}

#[test]
fn every_cause_for_a_secondary_lane() {
    check_every_cause("secondary");
}

#[test]
fn every_cause_for_the_adjudicator() {
    check_every_cause("adjudicator");
}

#[test]
fn every_cause_for_ordinary_work() {
    check_every_cause("worker");
}

#[test]
#[cfg(target_os = "linux")]
fn a_launch_failure_that_may_pass_is_retried_for_every_role() {
    for (role, key) in [
        ("reviewer", ""),
        ("corrector", "corrector = 'busy'"),
        ("secondary", "secondary = ['busy']"),
        ("adjudicator", "adjudicator = 'busy'"),
        ("worker", ""),
    ] {
        let project = Project::new(ALWAYS_REJECTS);
        let program = project.executable("busy", "");
        // The kernel refuses to run a file that is open for writing.
        let _writing = std::fs::File::options().append(true).open(&program).unwrap();
        project.configure(&format!("provider.busy.command = [{program:?}]"), key);
        if role == "reviewer" {
            project.write(
                "../config.toml",
                &project.read("../config.toml").replace("reviewer = 'kit'", "reviewer = 'busy'"),
            );
        }
        let ran = if role == "worker" { project.run_on("exec --provider busy", "task") } else { project.run("run") };
        let told = if role == "worker" { &ran.stdout } else { &ran.stderr };
        assert_eq!(told.matches("(launch)").count(), if role == "secondary" { 6 } else { 2 }, "{role}: {told}");
    }
}

#[test]
fn a_refusal_launches_nothing_and_records_nothing_for_any_role() {
    let (review, correction) = (Project::new(""), Project::new(ALWAYS_REJECTS));
    review.configure("", "secondary = ['second']\nadjudicator = 'judge'").run("open --plan 7");
    check_every_refusal(&review, "initial");
    correction.run("run --review-only --plan 7").expect(9, "CHANGES_REQUESTED");
    std::fs::remove_dir_all(correction.state.join("attempts")).unwrap();
    check_every_refusal(&correction, "correction1");
}

fn check_every_refusal(project: &Project, step: &str) {
    let before = (project.launches().len(), project.rows());
    let dispatch = &format!("dispatch --plan 7 --gate code-review --step {step}");
    project.run(&format!("{dispatch} --attempt-id=.bad")).expect_error(2, "REVIEW_IDENTITY_INVALID");
    project.run(&format!("{dispatch} --artifact ../outside.md")).expect_error(2, "REVIEW_CONFIGURATION_INVALID");
    project.run(&format!("{dispatch} --project-id unknown")).expect_error(1, "REVIEW_PROJECT_AUTHORITY_CHANGED");
    project
        .run_on("exec --provider kit --project-id unknown", "task")
        .expect_error(1, "REVIEW_PROJECT_AUTHORITY_CHANGED");
    project.run_on("exec --provider kit", " ").expect_error(2, "REVIEW_CONFIGURATION_INVALID");
    project.run_with(dispatch, &[("REVIEW_BUDGET_ATTEMPT", "token")]).expect_error(1, "REVIEW_CALLER_REFUSED");

    let lock = files_in(&project.state.join("locks")).into_iter().find(|path| path.ends_with("plan-007.lock")).unwrap();
    let held = std::fs::File::open(&lock).unwrap();
    held.lock().unwrap();
    project.run(dispatch).expect(10, "BUSY");
    drop(held);

    project.write("../state/attempts", "a file in the folder's place");
    project.run(dispatch).expect_error(1, "REVIEW_LIFECYCLE_UNAVAILABLE");
    project.run_on("exec --provider kit", "task").expect_error(1, "REVIEW_LIFECYCLE_UNAVAILABLE");
    assert_eq!((project.launches().len(), project.rows()), before);
}

#[test]
fn a_dispatch_aborted_before_it_starts_uses_no_attempt() {
    let project = Project::new("");
    project.configure("verify = ['test -e ../started || { touch ../started; sleep 600; }']", "");
    let harness = project.spawn("run");
    wait_until("the verify command runs", || project.root.join("started").exists());
    signal(&harness, rustix::process::Signal::INT);
    Ran::of(harness).expect(130, "ABORTED");
    assert_eq!((project.launches().len(), project.rows().len()), (0, 1));
    project.run("run").expect(0, "APPROVED");
    assert_eq!(project.launches()[0]["ordinal"], 0);
}

#[test]
fn every_format_tells_each_failure_from_an_answer() {
    for format in ["claude", "codex", "pi", "gemini", "opencode", "copilot", "qwen", "text"] {
        for (act, launches) in [
            ("auth", 1),
            ("quota", 1),
            ("too-large", 1),
            ("misconfigured", 1),
            ("overloaded", 2),
            ("silence", 2),
            ("truncate", 2),
        ] {
            let project = Project::new(&format!("[[rule]]\ndo = '{act}'"));
            project.configure_as(format, "", "").run("run").expect_hold("PRIMARY_REVIEW_UNAVAILABLE");
            assert_eq!(project.launches().len(), launches, "{format} {act}");
        }
        assert_eq!(
            Project::new(REJECTS_ONCE).configure_as(format, "", "").run("run").expect(0, "APPROVED").spent(),
            (2, 1)
        );
    }
}

#[test]
fn a_retry_waits_as_long_as_the_provider_asked() {
    let project = Project::new("[[rule]]\nordinal = 0\ndo = 'rate-limit'");
    project.run("run").expect(0, "APPROVED");
    let rows = project.rows();
    let reset_ms = rows.iter().find_map(|row| row["detail"]["result"]["failure"]["reset_at"].as_i64()).unwrap();
    let retried = rows.iter().rfind(|row| row["event_type"] == "spawn_entered").unwrap();
    assert!(retried["timestamp"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond() >= reset_ms);
}

#[test]
fn a_cost_limit_stops_an_attempt() {
    let project = Project::new("[[rule]]\ndo = 'ramble'");
    assert!(
        project.configure_as("pi", "", "max_cost = 0.02").run("run").text("/hold/reason").contains("(over-budget)")
    );
}

#[test]
fn an_agent_that_leaves_its_configured_model_is_stopped() {
    let switch = r#"echo '{"type":"system","subtype":"model_fallback","content":"Switched (403 Your API key does not have permission)"}'"#;
    let project =
        Project::with_script(&format!("{switch}; exec {BINARY} agent --format claude ../scenario.toml"), "claude", "");
    project.write("../config.toml", &project.read("../config.toml").replace("format =", "model = 'opus'\nformat ="));
    assert!(project.run("run").expect_hold("PRIMARY_REVIEW_UNAVAILABLE").text("/hold/reason").contains("(auth)"));
}

#[test]
fn resume_is_refused_unless_a_person_confirms_this_very_hold() {
    let project = Project::new("[[rule]]\ndo = 'auth'");
    let (held, other) = (project.run("run"), project.run("run --plan 8"));
    let (resume, id) = (held.resume(), held.text("/hold/id"));
    project.scenario("");
    assert_eq!(project.run("run").text("/hold/id"), id, "running again does not resume");

    for command in [
        format!("resume --hold {id}"),
        "resume --confirm --hold hold-0".to_owned(),
        format!("{} --plan branch-feature", other.resume()),
    ] {
        project.run(&command).expect_error(1, "REVIEW_RESUME_INVALID");
    }
    for mark in
        [("REVIEW_BUDGET_ROLE", "host-agent"), ("REVIEW_BUDGET_ROLE", "corrector"), ("REVIEW_BUDGET_ATTEMPT", "token")]
    {
        project.run_with(&resume, &[mark]).expect_error(1, "REVIEW_CALLER_REFUSED");
        for command in
            ["status", "status --all", "run", "log", "log --rows", "report --output -", "findings --format markdown"]
        {
            let shown = project.run_with(command, &[mark]).stdout;
            assert!(
                !shown.contains(id) && !shown.contains("resume --") && !shown.contains("--new-plan"),
                "{command}: {shown}"
            );
        }
    }
    project.git("switch -q main");
    project.run(&resume).expect_error(1, "REVIEW_RESUME_INVALID");
    project.git("switch -q feature");
    project.write("../config.toml", "").run(&resume).expect_error(2, "REVIEW_CONFIGURATION_INVALID");
    assert_eq!(project.configure("", "").launches().len(), 2);

    project.run(&resume).expect(0, "APPROVED");
    project.run(&resume).expect_error(1, "REVIEW_RESUME_INVALID");
    assert_eq!(project.launches().len(), 3);
}

#[test]
fn racing_resumes_launch_once_and_carry_on_with_the_held_command() {
    let project = Project::new("[[rule]]\ntimes = 1\ndo = 'auth'");
    let resume = project.run("run --gate code-review --gate qa").resume();
    let racers: Vec<_> = (0..4).map(|_| project.spawn(&resume)).collect();
    let approvals = racers.into_iter().map(Ran::of).filter(|ran| ran.status() == "APPROVED").count();
    let gates: Vec<_> = project.launches().iter().map(|run| run["gate"].clone()).collect();
    assert_eq!((approvals, gates), (1, ["code-review", "code-review", "qa"].map(Into::into).into()));
}

#[test]
fn a_resume_is_one_generation_on_the_held_route_unless_the_route_was_at_fault() {
    for (act, provider, launches) in [("crash", "kit", 4), ("misconfigured", "second", 2)] {
        let project = Project::new(&format!("[[rule]]\ndo = '{act}'"));
        let first = project.run("run");
        project.write(
            "../config.toml",
            &project.read("../config.toml").replace("reviewer = 'kit'", "reviewer = 'second'"),
        );
        let second = project.run(&first.resume()).expect_hold("PRIMARY_REVIEW_UNAVAILABLE");
        assert!(second.text("/hold/reason").contains(provider) && second.text("/hold/id") != first.text("/hold/id"));
        assert_eq!(project.launches().len(), launches);
    }
}

#[test]
fn ordinary_work_gets_a_retry_or_the_fallback_and_never_both() {
    for (act, runs) in [("crash", 2), ("quota", 2), ("auth", 1)] {
        let project = Project::new(&format!("[[rule]]\ndo = '{act}'"));
        let ran = project.run_on("exec --provider kit --fallback second", "task").expect_hold("ESSENTIAL_HOLD");
        assert_eq!((project.launches().len(), ran.text("/hold/reason").contains("second")), (runs, runs == 2), "{act}");

        project.scenario("[[rule]]\ndo = 'nonsense'\nsay = 'All done.'");
        project.run(&ran.resume().replace("--confirm", "")).expect_error(1, "REVIEW_RESUME_INVALID");
        assert_eq!(project.run(&ran.resume()).expect(0, "COMPLETED").text("/reply"), "All done.");
        project.run(&ran.resume()).expect_error(1, "REVIEW_RESUME_INVALID");
        assert!(project.prompt(runs) == "task" && !project.state.join("pipeline-events").exists());
    }
}

#[test]
fn secondary_lanes_run_beside_the_reviewer_and_their_findings_are_advice() {
    let meet =
        |own: &str, other: &str| format!("shell = 'touch ../{own}; until test -e ../{other}; do sleep 0.01; done'");
    let project = Project::new(&format!(
        "[[rule]]\nrole = 'secondary'\ndo = 'reject'\nfindings = [{{severity = 'Critical', title = 'Advised'}}]\n{}\n[[rule]]\nrole = 'reviewer'\n{}",
        meet("secondary", "reviewer"),
        meet("reviewer", "secondary")
    ));
    let ran = project.configure("", "secondary = ['second']\ntimeout = '60s'").run("run").expect(0, "APPROVED");
    assert_eq!((ran.text("/findings/0/source"), &project.findings()[0]["title"]), ("second", &"Advised".into()));
}

#[test]
fn the_adjudicator_can_make_advice_block_but_cannot_overrule_a_rejection() {
    let advice = "do = 'reject'\nstep = 'initial'\nfindings = [{title = 'Advised'}]";
    for (scenario, title) in [
        (format!("[[rule]]\nrole = 'secondary'\n{advice}\n[[rule]]\nrole = 'adjudicator'\n{advice}"), "Advised"),
        (ALWAYS_REJECTS.to_owned(), "A scripted defect"),
    ] {
        let project = Project::new(&scenario);
        let ran = project
            .configure("", "secondary = ['second']\nadjudicator = 'judge'")
            .run("run --review-only")
            .expect(9, "CHANGES_REQUESTED");
        assert_eq!((ran.json["findings"].as_array().unwrap().len(), ran.text("/findings/0/state")), (1, "active"));
        assert!(project.prompt(2).contains(title));
    }
}

#[test]
fn resuming_a_held_adjudicator_does_not_repeat_the_review() {
    let project = Project::new("[[rule]]\nrole = 'adjudicator'\ntimes = 1\ndo = 'auth'");
    let held = project.configure("", "secondary = ['second']\nadjudicator = 'judge'").run("run");
    project.run(&held.resume()).expect(0, "APPROVED");
    assert_eq!(["reviewer", "secondary", "adjudicator"].map(|role| launches_of(&project, role)), [1, 1, 2]);
}

#[test]
fn a_timeout_that_is_off_is_refused_and_a_unit_ignores_letter_case() {
    let project = Project::new("[[rule]]\ndo = 'hang'");
    for (top, gate) in [("", "timeout = 'off'"), ("verify_timeout = '0s'", "")] {
        project.configure(top, gate).run("run").expect_error(2, "REVIEW_CONFIGURATION_INVALID");
    }
    assert!(project.launches().is_empty());
    let held = project.configure("", "").run_on("exec --provider KIT --timeout 200MS --stall off", "Work.");
    assert!(held.expect_hold("ESSENTIAL_HOLD").text("/hold/reason").contains("200ms"));
}

#[test]
fn an_errands_hold_stands_until_something_is_launched_and_then_is_spent() {
    let project = Project::with_script("exit 1", "text", "");
    let fallback = project.executable("bin/pi", "exit 1");
    let resume = project.run_on("exec --provider mine --fallback pi", "Work.").expect_hold("ESSENTIAL_HOLD").resume();
    let (agent, aside) = (project.root.join("agent.sh"), project.root.join("aside"));
    std::fs::rename(&agent, &aside).unwrap();
    project.run(&resume).expect_error(2, "REVIEW_CONFIGURATION_INVALID");

    std::fs::rename(&aside, &agent).and_then(|()| std::fs::remove_file(fallback)).unwrap();
    project.run(&resume).expect_error(2, "REVIEW_CONFIGURATION_INVALID");
    project.run(&resume).expect_error(1, "REVIEW_RESUME_INVALID");
    assert_eq!(project.script_runs().len(), 2);
}
