//! A review that is owed stays in sight until it is given.

use crate::support::*;

const LEDGER: &str = ".review-budget/deferred-work.md";
const RAMBLES: &str = "[[rule]]\ndo = 'ramble'\n";
const SALVAGE: &str = "max_tokens = 5000\non_timeout = 'salvage-if-done'";

fn owed(project: &Project) -> Vec<String> {
    let entries = project.findings().into_iter().filter(|entry| entry["kind"] == "ledger");
    let mut ids: Vec<_> = entries.map(|entry| entry["id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    ids
}

#[test]
fn three_stories_are_salvaged_overnight_and_reviewed_in_the_morning() {
    let stories = ["story-1", "story-2", "story-3"];
    let project = Project::with_branches(RAMBLES, stories);
    project.write("spec.md", "The same for all.\n").commit().configure("verify = ['true']", SALVAGE);
    let night = project.run("queue story-* --jobs 3 --done").expect(4, "SALVAGED");
    assert_eq!(owed(&project), ["DW-1", "DW-2", "DW-3"]);

    for story in stories {
        assert!(project.git(&format!("show {story}:{LEDGER}")).contains(&format!("plan: branch-{story}")));
        project.git(&format!("merge --no-edit {story}"));
    }
    assert_eq!(project.run("status --all").of_plans("status"), ["SALVAGED"; 3]);
    project.sh("git branch -d story-1 story-2 story-3; echo rewritten > story-1.py; git commit -qam later");
    assert_eq!(owed(&project), ["DW-1", "DW-2", "DW-3"]);
    for field in ["### DW-", "origin: ", "plan: ", "source_spec: ", "gate: ", "reason: ", "status: open", "change: "] {
        assert_eq!(
            project.read(LEDGER).lines().filter(|line| line.starts_with(field)).count(),
            3,
            "{}",
            project.read(LEDGER)
        );
    }

    project.scenario("");
    for (index, story) in stories.into_iter().enumerate() {
        let id = night.json["plans"][index]["owed"][0].as_str().unwrap();
        assert_eq!(project.run(&format!("run --owed {id}")).expect(0, "APPROVED").json["mergeable"], false);
        let prompt = project.prompt(3 + index);
        assert_eq!(
            stories.map(|story| prompt.contains(&format!("+the work of {story}"))),
            stories.map(|it| it == story)
        );
        assert!(!prompt.contains("rewritten") && !owed(&project).contains(&id.to_owned()));
    }
    project.run("run --owed dw-1").expect(0, "APPROVED");
    assert_eq!((project.launches().len(), project.read(LEDGER).matches("status: done").count()), (6, 3));
    assert_eq!(project.run("status --all").json["totals"]["owed"], 0);
}

#[test]
fn what_an_owed_review_finds_stays_in_sight_and_buys_no_further_review() {
    let project = Project::with_branches(RAMBLES, ["a"]);
    project.configure("verify = ['true']", SALVAGE).run("queue a --done").expect(4, "SALVAGED");
    project.scenario("[[rule]]\ndo = 'auth'").run("run --owed DW-1").expect(5, "HELD");
    project.run("run --owed DW-1 --gate qa").expect_error(1, "REVIEW_DISPATCH_DENIED");
    project.scenario(RAMBLES).configure("", "max_tokens = 5000\non_timeout = 'defer'");
    project.run(&project.run("status --owed 1").resume()).expect(6, "DEFERRED");
    assert_eq!(owed(&project), ["DW-1"]);

    project.scenario(ALWAYS_REJECTS).git("switch -q a");
    let ran = project.run(&project.run("status --owed 1").resume()).expect(3, "CLOSED_WITH_TBR");
    assert_eq!(
        (ran.spent(), ran.states(), owed(&project), project.findings().len()),
        ((1, 0), vec!["archived"], vec![], 1)
    );
    project.run("run --owed DW-1").expect(3, "CLOSED_WITH_TBR");
    project.run("run --owed DW-1 --new-plan").expect_error(1, "REVIEW_SUCCESSOR_REFUSED");
    project.run("run --owed DW-9").expect_error(2, "REVIEW_NOT_FOUND");
    assert_eq!(project.launches().len(), 4);
}

#[test]
fn deferrals_and_follow_ups_outlive_the_queues_worktree() {
    let project = Project::with_branches("[[rule]]\nplan = 'a'\ndo = 'ramble'\ntimes = 1", ["a", "b"]);
    project.sh("git switch -q b; printf -- '---\\nfollowup_review_recommended: true\\n---\\n' > spec.md; git add -A; git commit -qm spec");
    project.git("switch -q main");
    let deferred =
        project.configure("", "max_tokens = 5000\non_timeout = 'defer'").run("queue a").expect(6, "DEFERRED");
    project.configure("spec = 'spec.md'", "").run("queue b").expect(0, "APPROVED");
    assert_eq!((owed(&project), project.worktrees()), (vec!["DW-1".to_owned(), "DW-2".to_owned()], Vec::new()));

    project.run("run --owed DW-1").expect_error(1, "REVIEW_DISPATCH_DENIED");
    project.configure("", "").run(&deferred.resume()).expect(0, "APPROVED");
    project.run("run --owed DW-2").expect(0, "APPROVED");
    assert!(owed(&project).is_empty() && project.prompt(3).contains("+the work of b"));
}

#[test]
fn an_entry_is_resolved_from_any_branch_and_only_a_person_has_it_reviewed() {
    let project = Project::with_branches(RAMBLES, ["a"]);
    project.configure("verify = ['true']", SALVAGE).run("queue a --done").expect(4, "SALVAGED");
    project
        .run_with("run --owed DW-1", &[("REVIEW_BUDGET_ROLE", "host-agent")])
        .expect_error(1, "REVIEW_CALLER_REFUSED");
    project.run("findings --resolve DW-1").expect(0, "OK");
    project.git("switch -q a");
    assert!(owed(&project).is_empty() && !project.run("status").text("/hint").contains("--owed"));
}
