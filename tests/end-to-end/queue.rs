//! Many branches, each taken to an ending in a worktree of its own.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

const CORRECTS: &str = "[[rule]]\nrole = 'corrector'\nshell = 'echo $REVIEW_BUDGET_STEP > fixed.py'\n";

fn rule(branch: &str, keys: &str) -> String {
    format!("[[rule]]\nplan = '{branch}'\n{keys}\n")
}

fn rejects_once(branch: &str) -> String {
    rule(branch, "step = 'initial'\ndo = 'reject'") + CORRECTS
}

fn new_commits(project: &Project, branch: &str) -> usize {
    project.git(&format!("rev-list main..{branch}")).lines().count() - 1
}

#[test]
fn each_branch_reaches_its_ending_and_the_users_tree_is_not_touched() {
    let scenario = rule("story-3", "role = 'reviewer'\ndo = 'reject'") + &rejects_once("story-2");
    let project = Project::with_branches(&scenario, ["story-1", "story-2", "story-3"]);
    let notify = format!("notify = ['sh', '-c', 'cat >> {}/told']", project.root.display());
    project.configure(&notify, "").write("app.py", "staged\n").git("add app.py");
    project.write("draft.py", "mine\n");
    let state = || (project.git("status --porcelain --branch"), project.git("reflog"), project.read("app.py"));
    let before = state();

    let ran = project.run("queue story-* story-1 --jobs 2").expect(3, "CLOSED_WITH_TBR");
    assert_eq!(ran.of_plans("branch"), ["story-1", "story-2", "story-3"]);
    assert_eq!(ran.of_plans("status"), ["APPROVED", "APPROVED", "CLOSED_WITH_TBR"]);
    assert_eq!(["story-1", "story-2", "story-3"].map(|branch| new_commits(&project, branch)), [0, 1, 2]);
    assert_eq!((state(), project.worktrees(), project.launches().len()), (before, Vec::new(), 9));
    let told = json_lines(&project.read("../told"));
    assert_eq!((told.len(), &told[0]["summary"]), (1, &Value::from("2 APPROVED, 1 CLOSED_WITH_TBR")));

    project.run("queue story-*").expect(3, "CLOSED_WITH_TBR");
    project.sh("git reset -q --hard; rm draft.py; git switch -q story-2");
    assert_eq!(project.run("run").expect(0, "APPROVED").spent(), (2, 1));
    assert!(project.passes_check() && project.launches().len() == 9);
}

#[test]
fn a_hold_stops_only_its_branch_and_resumes_from_anywhere() {
    let scenario = rule("a", "step = 'correction1'\ndo = 'crash'\ntimes = 2") + &rejects_once("a");
    let project = Project::with_branches(&scenario, ["a", "b"]);
    let ran = project.run("queue a b").expect(5, "HELD");
    assert_eq!((ran.of_plans("status"), project.worktrees()), (vec!["HELD", "APPROVED"], Vec::new()));
    project.run("queue a b").expect(5, "HELD");
    project.run(&ran.resume().replace("--confirm", "")).expect_error(1, "REVIEW_RESUME_INVALID");

    assert_eq!(project.run(&ran.resume()).expect(0, "APPROVED").spent(), (2, 1));
    assert_eq!((new_commits(&project, "a"), project.worktrees()), (1, Vec::new()));
    assert_eq!((project.git("status --porcelain --branch"), project.launches().len()), ("## main".to_owned(), 6));
}

#[test]
fn a_branch_that_is_checked_out_is_skipped_and_is_no_success() {
    let project = Project::with_branches("", ["a", "b", "c"]);
    project.sh("git worktree add -q ../elsewhere a; git switch -q b");
    let ran = project.run("queue *").expect(9, "OPEN");
    assert_eq!(
        (ran.of_plans("branch"), ran.of_plans("status")),
        (vec!["a", "b", "c"], vec!["OPEN", "OPEN", "APPROVED"])
    );
    assert!(ran.of_plans("skipped")[0].ends_with("/elsewhere") && ran.of_plans("skipped")[1].ends_with("/app"));
    assert!(project.run_plain("queue a").stdout.contains("Skipped, since it is checked out at"));
    assert_eq!(project.launches().len(), 1);
}

#[test]
fn bad_input_is_refused_before_any_branch_is_begun() {
    let project = Project::with_branches("", ["a"]);
    project.run("queue a typo").expect_error(2, "REVIEW_NOT_FOUND");
    project.run("queue a x*").expect_error(2, "REVIEW_NOT_FOUND");
    for options in ["--jobs 0", "--jobs 999", "--max-cost=-1", "--max-cost NaN", "--until soon"] {
        project.run(&format!("queue a {options}")).expect_error(2, "REVIEW_USAGE_INVALID");
    }
    for role in ["host-agent", "reviewer"] {
        project.run_with("queue a", &[("REVIEW_BUDGET_ROLE", role)]).expect_error(1, "REVIEW_CALLER_REFUSED");
    }
    assert!(project.launches().is_empty());

    project.git("branch empty");
    project.run("queue empty").expect(7, "NOTHING_TO_REVIEW");
    project.run("queue empty a").expect(0, "APPROVED");
    project.sh("git remote add origin .; git update-ref refs/remotes/origin/theirs a");
    assert_eq!(project.run("queue theirs").expect(0, "APPROVED").of_plans("branch"), ["theirs"]);
}

#[test]
fn what_setup_and_verify_leave_behind_is_no_part_of_the_change() {
    let project = Project::with_branches(&rejects_once("a"), ["a"]);
    project.write("../app/.env", "KEY=1\n").configure(
        "setup = ['mkdir deps; touch deps/ready', 'cp $REVIEW_BUDGET_PROJECT/.env .']\n\
         verify = ['test -f deps/ready && test -f .env && echo $$ > coverage.txt']",
        "",
    );
    assert_eq!(project.run("queue a").expect(0, "APPROVED").of_plans("worktree"), [""]);
    assert_eq!(project.git("diff --name-only main a"), "a.py\nfixed.py");
    assert!(!project.prompt(0).contains("deps/ready\n") && project.worktrees().is_empty());
    project.git("switch -q a");
    assert!(project.passes_check());
}

#[test]
fn what_a_corrector_writes_among_those_files_is_committed() {
    let project = Project::with_branches(
        "[[rule]]\nrole = 'corrector'\nwrite = { 'made/new.py' = 'x', 'made/stub.py' = 'x', 'wanted.txt' = 'x' }",
        ["a"],
    );
    project.configure(
        "setup = ['mkdir made; touch made/ready made/stub.py']\nverify = ['touch wanted.txt; test -s wanted.txt']",
        "",
    );
    assert_eq!(project.run("queue a").expect(0, "APPROVED").json["plans"][0]["passes"], true);
    assert_eq!(project.git("diff --name-only main a"), "a.py\nmade/new.py\nmade/stub.py\nwanted.txt");
    assert!(project.worktrees().is_empty());
}

#[test]
fn corrections_are_committed_under_the_users_hooks_and_not_the_branchs() {
    let project = Project::with_branches(&rejects_once("a"), ["a"]);
    project.git("switch -q a");
    for hook in ["pre-commit", "post-commit", "reference-transaction", "post-index-change"] {
        project.executable(&format!("app/hooks/{hook}"), &format!("echo theirs >> {}/hooks", project.root.display()));
    }
    project.commit().sh("git switch -q main; git config core.hooksPath hooks");
    project.executable("app/hooks/pre-commit", &format!("echo mine >> {}/hooks", project.root.display()));
    project.run("queue a").expect(0, "APPROVED");
    assert_eq!(project.read("../hooks"), "mine\n");
}

#[test]
fn a_worktree_stays_if_a_submodule_has_commits_that_only_it_holds() {
    let project = Project::with_branches("", [""; 0]);
    project
        .sh("git clone -q . ../lib; git config --global protocol.file.allow always; git submodule -q add ../lib lib");
    for branch in ["a", "b"] {
        project.commit().add_branch(branch);
    }
    let own_commit = "cd lib; git switch -qc mine; git commit -q --allow-empty -m mine; git switch -q --detach HEAD~";
    project.configure(&format!("setup = ['git submodule update --init', 'test -f a.py || ({own_commit})']"), "");
    let ran = project.run("queue a b").expect(0, "APPROVED");
    assert_eq!(ran.of_plans("worktree").iter().map(|folder| folder.is_empty()).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_setup_that_fails_or_edits_spends_nothing_and_stops_no_other_branch() {
    let project = Project::with_branches("", ["a", "b", "c"]);
    project.configure(
        "setup = ['if test -f a.py; then echo no disk; false; elif test -f b.py; then echo >> app.py; fi']",
        "",
    );
    let ran = project.run("queue a b c").expect(1, "ERROR");
    assert_eq!(ran.of_plans("code"), ["REVIEW_SETUP_FAILED", "REVIEW_SETUP_FAILED", ""]);
    assert!(ran.of_plans("message")[0].ends_with("no disk") && ran.of_plans("message")[1].contains("changed app.py"));
    assert_eq!((project.launches().len(), project.worktrees()), (1, Vec::new()));
}

#[test]
fn nothing_that_a_branch_brings_runs_unless_a_person_has_agreed() {
    let project = Project::with_branches("", ["a", "b"]);
    let (trusted, trap) = (project.read("../config.toml"), format!("touch {}/ran", project.root.display()));
    project.write(".review-budget.toml", &trusted).commit().git("config core.hooksPath hooks");
    project.git("switch -qc hostile");
    project.executable("app/hooks/post-checkout", &trap);
    project
        .write(".review-budget.toml", &format!("setup = ['{trap}']\nnotify = ['sh', '-c', '{trap}']\n{trusted}"))
        .commit();
    project.git("-c core.hooksPath=none switch -q main");
    let queue = |branch| Ran::from(project.program(BINARY).args(["--json", "queue", branch]).output().unwrap());
    assert_eq!(queue("hostile").expect(2, "ERROR").of_plans("code"), ["REVIEW_CONFIGURATION_UNTRUSTED"]);
    queue("a").expect(0, "APPROVED");

    project.git("-c core.hooksPath=none switch -q hostile");
    assert!(queue("a").expect(0, "APPROVED").stderr.contains("the notify command did not run"));
    assert!(!project.root.join("ran").exists() && project.worktrees().is_empty());
}

#[test]
fn a_worktree_stays_for_as_long_as_it_holds_work() {
    let project = Project::with_branches(&rejects_once("a"), ["a"]);
    project.executable("app/.git/hooks/pre-commit", "exit 1");
    let ran = project.run("queue a").expect(8, "APPROVED");
    let worktree = Path::new(ran.of_plans("worktree")[0]);
    assert!(worktree.join("fixed.py").exists() && ran.json["plans"][0]["passes"] == false);
    assert!(project.run_plain("status --plan a").stdout.contains("has its work in fixed.py"));
    project.run("queue a");
    assert_eq!(project.worktrees(), [worktree]);

    project.sh(&format!("cd {}; git add -A; git commit -qnm kept", worktree.display()));
    let git_folder = project.sh(&format!("git -C {} rev-parse --absolute-git-dir", worktree.display()));
    let in_use = std::fs::File::open(Path::new(git_folder.trim()).join("review-budget.lock")).unwrap();
    // A run that a person started there holds the plan too, so the queue never gets as far as the files.
    let plan_lock = files_in(&project.state).into_iter().find(|path| path.ends_with("branch-a.lock")).unwrap();
    let plan_in_use = std::fs::File::open(plan_lock).unwrap();
    in_use.lock().and_then(|()| plan_in_use.lock()).unwrap();
    project.run("queue a");
    assert_eq!(project.worktrees(), [worktree]);
    drop((in_use, plan_in_use));
    assert_eq!(project.run("queue a").expect(0, "APPROVED").json["plans"][0]["passes"], true);
    assert_eq!((project.worktrees(), project.launches().len()), (Vec::new(), 3));
}

#[test]
fn a_fence_hold_is_restored_in_the_queues_worktree() {
    let project = Project::with_branches(&rule("a", "times = 1\nwrite.'app.py' = 'meddled'"), ["a"]);
    let ran = project.write("app.py", "mine\n").run("queue a").expect(5, "HELD");
    assert_eq!(project.worktrees().len(), 1);
    project.run("restore --plan a").expect(0, "OK");
    project.run(&ran.resume()).expect(0, "APPROVED");
    assert_eq!((project.read("app.py"), project.worktrees()), ("mine\n".to_owned(), Vec::new()));
}

#[test]
fn a_ceiling_keeps_steps_from_starting_and_leaves_their_plans_open() {
    let project = Project::with_branches(&rejects_once("a"), ["a", "b", "c"]);
    for ceiling in ["--until 2020-01-01", "--max-cost 0"] {
        assert_eq!(project.run(&format!("queue a b c {ceiling}")).expect(9, "OPEN").of_plans("status"), ["OPEN"; 3]);
    }
    assert_eq!((project.launches().len(), project.run("status --all").of_plans("status")), (0, vec!["OPEN"; 3]));
    let ran = project.run("queue a b c --max-cost 0.000001").expect(9, "OPEN");
    assert_eq!((project.steps(), project.worktrees()), (vec!["initial".to_owned()], Vec::new()));
    assert!(ran.json["plans"][0]["notes"].to_string().contains("ceiling on cost") && !ran.stderr.contains("no cost"));

    project.configure_as("codex", "", "");
    let ran = project.run("queue a b c --max-cost 5 --until 1h").expect(0, "APPROVED");
    assert_eq!((ran.stderr.matches("kit reports no cost").count(), project.launches().len()), (1, 5));
    project.add_branch("d");
    project.configure_as("codex", "", "max_cost = 1.0").git("switch -q d");
    assert_eq!(project.run("run --dry-run").json["unmetered"], serde_json::json!(["kit"]));
}

#[test]
fn a_stale_plan_gets_a_successor_only_if_a_person_asks() {
    let project = Project::with_branches("", ["a", "b"]);
    project.run("queue a b").expect(0, "APPROVED");
    project.sh("git switch -q a; echo more >> a.py; git commit -qam more; git switch -q main");
    assert!(project.run("queue a b").expect(8, "STALE").of_plans("next")[0].ends_with("queue --new-plan a"));
    for _ in 0..2 {
        assert_eq!(
            project.run("queue a b --new-plan").expect(0, "APPROVED").of_plans("plan"),
            ["branch-a+2", "branch-b"]
        );
    }
    assert_eq!(project.launches().len(), 3);
}

#[test]
fn an_interrupt_ends_the_agents_and_the_same_command_goes_on() {
    let project = Project::with_branches("[[rule]]\ndo = 'hang'\ntimes = 2", ["a", "b", "c"]);
    let queue = project.spawn("queue a b c --jobs 2");
    wait_until("both slots are at work", || project.launches().len() == 2);
    assert_eq!(project.run("queue a").expect(10, "BUSY").of_plans("worktree"), [""]);
    signal(&queue, Signal::INT);
    assert_eq!(Ran::of(queue).expect(130, "ABORTED").of_plans("status"), ["ABORTED", "ABORTED", "OPEN"]);
    assert!(
        project.worktrees().is_empty() && !project.launches().iter().any(|run| is_running(&run["pid"].to_string()))
    );
    project.run("queue a b c --jobs 2").expect(0, "APPROVED");
}

#[test]
#[ignore = "takes minutes"]
fn a_crash_at_any_write_loses_nothing_and_repeats_nothing() {
    for checkpoint in 1.. {
        let project = Project::with_branches(&rejects_once("a"), ["a"]);
        project.configure("setup = ['touch ready']\nverify = ['test -f ready']", "");
        if project.run_with("queue a", &[("REVIEW_BUDGET_FAULT", &format!("crash:{checkpoint}"))]).code.is_some() {
            return assert!(checkpoint > 20);
        }
        let ran = project.run("queue a").expect(0, "APPROVED");
        assert_eq!(ran.json["plans"][0]["passes"], true, "at {checkpoint}");
        assert_eq!((new_commits(&project, "a"), project.worktrees()), (1, Vec::new()), "at {checkpoint}");
    }
}

/// This project's own sources, with a branch for each of twenty files.
fn real_project(scenario: &str) -> (Project, Vec<String>) {
    let project = Project::with_branches(scenario, [""; 0]);
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    project.sh(&format!("cp -R '{}' src; git add -A; git commit -qm sources", sources.display()));
    let branches: Vec<_> = (0..20).map(|number| format!("story-{number:02}")).collect();
    for (branch, file) in branches.iter().zip(files_in(&project.app.join("src"))) {
        let edit = format!("sed -i 's/let /let mut /' '{0}'; echo '// {branch}' >> '{0}'", file.display());
        project.sh(&format!("git switch -qc {branch}; {edit}; git commit -qam {branch}; git switch -q main"));
    }
    (project, branches)
}

/// `QUEUE_SEEDS=N` plays more nights.
#[test]
#[ignore = "takes minutes"]
fn twenty_branches_end_or_hold_although_the_queue_is_killed_again_and_again() {
    for seed in 0..std::env::var("QUEUE_SEEDS").map_or(1, |seeds| seeds.parse().unwrap()) {
        play_night(&mut fastrand::Rng::with_seed(seed));
    }
}

fn play_night(random: &mut fastrand::Rng) {
    let fates = [
        "do = 'approve'",
        "step = 'initial'\ndo = 'reject'",
        "role = 'reviewer'\ndo = 'reject'",
        "ordinal = 0\ndo = 'crash'",
        "do = 'crash'",
        "do = 'hang'",
    ];
    let mut scenario = rule("story-11", "do = 'quota'");
    scenario.extend((0..20).map(|number| rule(&format!("story-{number:02}"), fates[number % fates.len()])));
    let (project, branches) = real_project(&(scenario + CORRECTS));
    project.configure("setup = ['touch ready']\nverify = ['test -f ready']", "stall = '3s'");
    project.write(
        "../config.toml",
        &project.read("../config.toml").replace("reviewer = 'kit'", "reviewer = ['kit', 'second']"),
    );

    let mut kills = 0;
    let ran = loop {
        let mut queue = project.spawn("queue story-* --jobs 4");
        // So that a slow machine is killed at the same places, and still gets on.
        let launches = project.launches().len() + random.usize(1..8);
        wait_until("it has got on", || project.launches().len() >= launches || queue.try_wait().unwrap().is_some());
        std::thread::sleep(Duration::from_millis(random.u64(0..200)));
        queue.kill().unwrap();
        match Ran::of(queue) {
            ran if ran.code.is_some() && !ran.of_plans("status").contains(&"BUSY") => break ran,
            _ => kills += 1,
        }
    };
    assert!(kills >= 5, "{kills}");
    let statuses = BTreeSet::from_iter(ran.of_plans("status"));
    assert!(
        statuses.is_subset(&["APPROVED", "CLOSED_WITH_TBR", "HELD"].into()) && statuses.len() > 1,
        "{}",
        ran.stdout
    );

    let (launches, mut seen) = (project.launches(), BTreeSet::new());
    assert!(launches.iter().all(|run| seen.insert(format!("{} {} {}", run["plan"], run["step"], run["ordinal"]))));
    assert!(!launches.iter().any(|run| is_running(&run["pid"].to_string())));
    let exits = contents(&project.state.join("attempts"));
    for (branch, plan) in branches.iter().zip(ran.json["plans"].as_array().unwrap()) {
        let events = json_lines(&project.run(&format!("log --plan {branch}")).stdout);
        for failed in events.iter().filter(|event| event["event"] == "attempt-failed") {
            let exit = format!("{}/exit.json", failed["attempt"].as_str().unwrap());
            assert!(
                !exits.iter().any(|(path, text)| path.ends_with(&exit) && text.contains("\"Completed\"")),
                "{failed}"
            );
        }
        let (reviews, corrections) = (&plan["gates"][0]["reviews"], &plan["gates"][0]["corrections"]);
        assert!(reviews.as_u64() <= Some(3) && corrections.as_u64() <= Some(2));
        assert_eq!(*corrections, new_commits(&project, branch), "{plan}");
        // A corrector that was killed twice leaves edits, which a person must see.
        assert!(plan["worktree"].is_null() || plan["hold"]["kind"] == "ESSENTIAL_HOLD", "{plan}");
    }
    assert!(exits.iter().any(|(path, text)| path.ends_with("exit.json") && text.contains("\"Completed\"")));
    let kept = ran.of_plans("worktree").into_iter().filter(|folder| !folder.is_empty()).count();
    let folders = fs::read_dir(files_in(&project.state.join("worktrees"))[0].parent().unwrap()).unwrap();
    assert_eq!(
        [project.worktrees().len(), folders.filter(|it| it.as_ref().unwrap().path().is_dir()).count()],
        [kept; 2]
    );
    assert_eq!(project.git("status --porcelain --branch"), "## main");
    println!("{kills} kills, {} launches, {kept} worktrees kept", launches.len());
}
