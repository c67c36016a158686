//! A limit that one plan has met is not met again.

use crate::support::*;

const SPENT: &str = "[[rule]]\ndo = 'quota'\n";

/// `kit` plays the project's scenario, and `spare` has one of its own, in which it approves.
fn with_spare(project: &Project, top: &str, gate: &str) {
    let command = |name: &str| format!("[{BINARY:?}, 'agent', {:?}, '--format', 'claude']", project.root.join(name));
    let provider =
        |(name, scenario)| format!("[provider.{name}]\ncommand = {}\nformat = 'claude'\n", command(scenario));
    let providers = [("kit", "scenario.toml"), ("spare", "spare.toml")].map(provider).concat();
    project
        .write("../spare.toml", "")
        .write("../config.toml", &format!("{top}\n{providers}[gate.code-review]\n{gate}"));
}

fn spare_runs(project: &Project) -> usize {
    project.read("../spare.log").lines().count()
}

#[test]
fn a_spent_quota_costs_one_launch_for_each_job_slot_at_most() {
    let branches = (0..8).map(|number| format!("story-{number}"));
    for (gate, rest) in [("reviewer = 'kit'", "HELD"), ("reviewer = ['kit', 'spare']", "APPROVED")] {
        let project = Project::with_branches(SPENT, branches.clone());
        with_spare(&project, "", gate);
        let ran = project.run("queue story-* --jobs 2").expect(5, "HELD");
        let launches = project.launches().len();
        assert!((1..=2).contains(&launches), "{launches}");
        assert!(
            ran.of_plans("status").iter().filter(|status| **status == rest).count() >= 8 - launches,
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn a_begun_dispatch_keeps_its_route_and_a_resume_that_succeeds_lifts_the_limit() {
    let project = Project::new("[[rule]]\ndo = 'quota'\ntimes = 1");
    with_spare(&project, "", "reviewer = ['kit', 'spare']");
    project.executable("bin/gemini", "exit 1");
    let held = project.run("run --plan 1").expect_hold("PRIMARY_REVIEW_UNAVAILABLE");
    assert!(held.text("/hint").contains("Also installed: gemini."), "{}", held.stdout);

    assert_eq!(project.run("run --plan 2 --dry-run").text("/gates/0/reviewer"), "spare");
    assert!(project.run("run --plan 2").expect(0, "APPROVED").stdout.contains("kit is out of quota, so spare"));
    project.run(&held.resume()).expect(0, "APPROVED");
    project.run("run --plan 3").expect(0, "APPROVED");
    assert_eq!((project.launches().len(), spare_runs(&project)), (3, 1));
}

#[test]
fn with_no_other_provider_a_plan_holds_unlaunched_until_a_person_insists() {
    let project = Project::new("[[rule]]\ndo = 'quota'\ntimes = 2");
    project.run("run --plan 1").expect(5, "HELD");
    // Another project of the same user's.
    project.sh("git clone -q . ../other; cd ../other; git branch main origin/main");
    let held = project.run("-C ../other run").expect_hold("PRIMARY_REVIEW_UNAVAILABLE");
    assert!(held.text("/hold/reason").contains("was not started") && held.json["launched"] == 0);

    project.run(&format!("-C ../other {}", held.resume())).expect(5, "HELD");
    project.run("run --plan 1 --new-plan").expect(0, "APPROVED");
    assert_eq!(project.launches().len(), 3);
}

#[test]
fn a_limit_that_lifts_within_max_wait_is_waited_for_unless_that_passes_the_ceiling() {
    let limited =
        |wait| format!("[[rule]]\ndo = 'rate-limit'\ntimes = 1\nsay = 'Rate limit reached. Please retry in {wait}.'");
    let project = Project::with_branches(&limited("2s"), ["a", "b"]);
    project.configure("max_wait = '0s'", "").run("queue a").expect(5, "HELD");
    project.configure("", "").run("queue b").expect(0, "APPROVED");
    let started =
        json_lines(&project.run("log --plan b").stdout).into_iter().find(|event| event["event"] == "attempt-started");
    assert!(
        started.unwrap()["time"].as_str().unwrap()[..19] >= project.run("status --plan a").text("/hold/reset_at")[..19]
    );

    let project = Project::with_branches(&limited("2h"), ["a", "b"]);
    project.run("queue a").expect(5, "HELD");
    project.configure("max_wait = '3h'", "").run("queue b --until 1h").expect(9, "OPEN");
    assert_eq!(project.launches().len(), 1);
}

#[test]
fn a_plan_that_cannot_wait_for_its_corrector_stops_no_other() {
    let project = Project::with_branches(
        "[[rule]]\ndo = 'rate-limit'\nsay = 'Rate limit reached. Please retry in 2h.'",
        ["a", "b", "c"],
    );
    let gate = "reviewer = 'spare'\ncorrector = 'kit'";
    with_spare(&project, "", gate);
    project.write("../spare.toml", ALWAYS_REJECTS).run("queue a").expect(5, "HELD");
    with_spare(&project, "max_wait = '3h'", gate);
    project.write("../spare.toml", "[[rule]]\nplan = 'b'\ndo = 'reject'");
    assert_eq!(project.run("queue b c --until 1h").of_plans("status"), ["OPEN", "APPROVED"]);
}

#[test]
fn correctors_and_secondary_reviewers_heed_a_limit_too() {
    let project = Project::new(SPENT);
    with_spare(&project, "", "reviewer = 'spare'\nsecondary = ['kit']\ncorrector = ['kit', 'spare']");
    let ran = project.write("../spare.toml", REJECTS_ONCE).run("run").expect(0, "APPROVED");
    assert_eq!(
        (project.launches().len(), spare_runs(&project), ran.text("/gates/0/degraded/0/provider")),
        (1, 3, "kit")
    );
}

#[test]
fn a_list_names_providers_that_exist() {
    let project = Project::new("");
    for list in ["[]", "['kit', 'typo']", "['kit', 3]"] {
        with_spare(&project, "", &format!("reviewer = {list}"));
        project.run("run").expect_error(2, "REVIEW_CONFIGURATION_INVALID");
    }
}
