//! A plan is judged against its own branch, and every view says the same of it.

use crate::support::*;

/// What `status --all`, `status --plan`, the report and the branch itself say.
fn views(project: &Project, branch: &str) -> [String; 4] {
    let all = project.run("status --all").expect(0, "OK");
    let listed = all.of_plans("branch").iter().rposition(|name| *name == branch).unwrap();
    let page = project.run_plain("report --output -").stdout;
    let section = page.split(&format!("id=\"{}\"", all.of_plans("plan")[listed])).nth(1).unwrap();
    let in_report = section.split("class=\"badge ").nth(1).unwrap().split(['>', '<']).nth(1).unwrap();
    let by_name = project.run(&format!("status --plan {branch}"));
    project.git(&format!("switch -q {branch}"));
    let there = project.run("status");
    project.git("switch -q main");
    [all.of_plans("status")[listed], by_name.status(), in_report, there.status()].map(str::to_owned)
}

#[test]
fn every_view_gives_the_same_status_whatever_became_of_the_branch() {
    let edit = "echo more >> $b.py; git commit -qam more";
    let cases = [
        ("untouched", "true", "APPROVED"),
        ("edited", &*format!("git switch -q $b; {edit}"), "STALE"),
        ("reworded", "git switch -q $b; git commit -q --amend -m other", "APPROVED"),
        ("merged", "git merge -q --no-ff -m merge $b", "APPROVED"),
        ("squashed", "git merge -q --squash $b; git commit -qm squash", "APPROVED"),
        ("rebased", "git rebase -q main $b", "APPROVED"),
        ("updated", "git switch -q $b; git merge -q -m merge main", "APPROVED"),
        ("extended", &*format!("git merge -q -m merge $b; git switch -q $b; {edit}"), "STALE"),
        (
            "smuggled",
            "git switch -q $b; echo x > new.py; git add -A; git commit -qm x; git switch -q main; git merge -q -m merge $b",
            "STALE",
        ),
        ("synced", "git switch -q $b; git merge -q -m merge main; git switch -q main; git merge -q $b", "APPROVED"),
        ("emptied", "git branch -f $b $b~", "STALE"),
    ];
    let project = Project::with_branches("", cases.map(|(branch, ..)| branch));
    project.run("queue * --jobs 2").expect(0, "APPROVED");
    for (branch, work, _) in cases {
        project.sh(&format!("b={branch}; {work}; git switch -q main"));
    }
    for (branch, _, status) in cases {
        assert_eq!(views(&project, branch), [status; 4], "{branch}");
        assert_eq!(project.run(&format!("status --check --plan {branch}")).code == Some(0), status == "APPROVED");
    }
}

#[test]
fn a_base_that_was_set_back_makes_an_untouched_branch_stale_in_every_view() {
    let project = Project::with_branches("", [""; 0]);
    project.write("unreviewed.py", "on main\n").commit().add_branch("a");
    project.run("queue a").expect(0, "APPROVED");
    project.git("reset -q --hard HEAD~");
    assert_eq!(views(&project, "a"), ["STALE"; 4]);
}

#[test]
fn a_branch_is_judged_under_its_own_configuration_and_with_its_uncommitted_work() {
    let project = Project::with_branches("", [""; 0]);
    let run =
        |arguments: &str| Ran::from(project.program(BINARY).arg("--json").args(arguments.split(' ')).output().unwrap());
    let config = project.read("../config.toml");
    project.write(".review-budget.toml", &config).commit().add_branch("a");
    project.write(".review-budget.toml", &format!("gates = ['code-review', 'qa']\n{config}")).commit();
    run("queue a").expect(0, "APPROVED");
    assert_eq!(run("status --all").of_plans("status"), ["APPROVED"]);

    project.sh("git worktree add -q ../linked a; echo more >> ../linked/a.py");
    assert_eq!(run("status --all").of_plans("status"), ["STALE"]);
    run("status --plan a").expect(0, "STALE");
}

#[test]
fn a_check_never_passes_for_other_files_than_those_that_it_could_be_taken_to_mean() {
    let project = Project::new("");
    project.run("run").expect(0, "APPROVED");
    project.run("run --plan 7").expect(0, "APPROVED");
    project.git("switch -qc next");
    project.write("app.py", "unreviewed\n").commit();
    project.run("status --plan 7").expect(0, "APPROVED");
    project.run("status --check --plan 7").expect(8, "STALE");
    project.run("status --check --plan feature").expect(8, "STALE");
    project.git("switch -q --detach");
    project.run("status --check --plan feature").expect(8, "STALE");

    project.sh("git switch -q next; git branch -D feature");
    project.run("status --check --plan feature").expect(8, "STALE");
    let gone = project.run("status --plan feature").expect(0, "APPROVED");
    assert!(gone.json["passes"] == false && gone.text("/notes/0").contains("not in this clone"));
}

#[test]
fn a_named_plan_follows_work_that_was_taken_to_another_branch() {
    let project = Project::new("");
    project.write("app.py", "uncommitted\n").run("run --plan 7").expect(0, "APPROVED");
    project.git("switch -qc story");
    project.commit().run("status --plan 7").expect(0, "APPROVED");
    assert_eq!(project.run("status --all").of_plans("status"), ["APPROVED"]);
}

#[test]
fn the_table_says_what_is_open_and_what_comes_next() {
    let scenario = "[[rule]]\nplan = 'held'\ndo = 'crash'\n[[rule]]\nplan = 'late'\ndo = 'ramble'\n\
                    [[rule]]\nplan = 'poor'\nrole = 'reviewer'\ndo = 'reject'\n[[rule]]\nrole = 'worker'\ndo = 'auth'";
    let project = Project::with_branches(scenario, ["again", "held", "late", "poor"]);
    project.configure("verify = ['true']", "max_tokens = 5000\non_timeout = 'salvage-if-done'");
    project.run("queue * --done").expect(5, "HELD");
    project.sh("git switch -q again; echo more >> again.py; git commit -qam more; git switch -q main");
    project.run("queue again --new-plan").expect(0, "APPROVED");
    project.run_on("exec --provider kit", "Write the changelog\nin full.").expect(5, "HELD");

    let table = project
        .run_plain("status --all")
        .stdout
        .replace(&format!("--config {}/config.toml ", project.root.display()), "");
    let filters = [
        (r"hold-\w+", "hold-ID"),
        (r"\d+\.\ds", "TIME"),
        (r"\$[\d.]+", "COST"),
        (r"\d{4}-.* UTC", "DATE"),
        (" {2,}", "  "),
    ];
    insta::with_settings!({filters => filters.to_vec()}, { insta::assert_snapshot!(table) });

    let for_agents = project.run_with("status --all", &[("REVIEW_BUDGET_ROLE", "host-agent")]);
    assert!(!for_agents.stdout.contains("hold-") && !for_agents.stdout.contains("resume"), "{}", for_agents.stdout);
    assert!(!project.run_plain("report --output -").stdout.contains("hold-"));
    assert_eq!(
        project.run("status --plan branch-again+1").expect(0, "SUPERSEDED").text("/successor"),
        "branch-again+2"
    );

    let all = project.run("status --all --since 1h");
    let latest = project.run(&format!("status --all --since {}", all.of_plans("updated_at")[4]));
    assert_eq!((all.of_plans("plan").len(), latest.of_plans("plan")), (5, vec!["branch-again+2"]));
    let none = project.run("status --all --since 2999-01-01");
    assert!(none.of_plans("plan").is_empty() && none.json["tasks"] == serde_json::json!([]));
}
