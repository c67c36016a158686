//! What was never committed stays on this machine, and not for good.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::support::*;

/// `.env` is tracked on the base, and has a local edit.
fn edit_tracked_env(project: &Project) {
    project.sh("git switch -q main; echo KEY=changeme > .env; git add .env; git commit -qm env
        git switch -q feature; git merge -q --no-edit main; echo KEY=PRIVATE > .env");
}

fn has_private_object(project: &Project, repository: &str) -> bool {
    project.sh(&format!("git -C {repository} cat-file --batch-all-objects --batch")).contains("PRIVATE")
}

#[test]
fn an_edit_of_a_tracked_secret_reaches_no_snapshot_or_salvage_commit() {
    let project = Project::new("[[rule]]\ndo = 'hang'");
    project.configure("verify = ['true']", "timeout = '200ms'\non_timeout = 'salvage-if-done'");
    edit_tracked_env(&project);
    project.write("app.py", "finished\n").run("run --done").expect(4, "SALVAGED");
    assert_eq!(project.git("show HEAD:app.py"), "finished");
    assert!(!has_private_object(&project, ".") && project.read(".env").contains("PRIVATE"));
}

#[test]
fn backups_of_secret_files_are_secret_and_keys_in_code_are_masked() {
    let project = Project::honest("true", "");
    for path in ["terraform.tfstate.backup", ".env~", "id_rsa.bak", "prod.tfvars.json"] {
        project.write(path, "PRIVATE\n");
    }
    project.write("app.py", &format!("token = 'ghp_{}'\n", "PRIVATE12".repeat(4)));
    assert_eq!(project.run("run").expect(0, "APPROVED").left_out().len(), 4);
    assert!(project.has_shown("+token = ") && !project.has_shown("PRIVATE"));
}

#[test]
fn a_mirror_push_publishes_nothing_that_no_branch_has() {
    let project = Project::new("");
    project.write("amended.txt", "PRIVATE\n").commit();
    project.write("notes.txt", "PRIVATE too\n").run("run").expect(0, "APPROVED");
    project.sh("git rm -q amended.txt; git commit -q --amend --allow-empty -m work");
    project.sh("git init -q --bare ../mirror; git push -q --mirror ../mirror");
    assert!(has_private_object(&project, ".") && !has_private_object(&project, "../mirror"));
}

#[test]
fn a_snapshot_is_dropped_after_30_days_and_its_approval_stands() {
    let project = Project::new("");
    project.write("notes.txt", "PRIVATE\n").run("run").expect(0, "APPROVED");
    let after_days = |days: u64| {
        for path in files_in(&project.app.join(".git/review-budget")) {
            File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
        }
        project.run("run").expect(0, "APPROVED");
        files_in(&project.app.join(".git/review-budget"))
            .iter()
            .any(|path| path.extension().is_some_and(|it| it == "pack"))
    };
    assert!(after_days(29) && !after_days(31));
    project.git("gc -q --prune=now");
    assert!(!has_private_object(&project, ".") && project.passes_check());
}

#[test]
fn a_link_that_the_branch_brings_cannot_lead_the_archive_out_of_the_project() {
    let project = Project::new(ALWAYS_REJECTS);
    project.configure("archive = 'notes/tbr'", "").sh("mkdir ../elsewhere; ln -s ../elsewhere notes");
    assert_eq!(project.commit().run("run").status(), "ERROR");
    assert!(files_in(&project.root.join("elsewhere")).is_empty());
}

#[test]
fn an_excluded_file_of_rules_reaches_no_prompt() {
    let project = Project::honest("", "exclude = ['CLAUDE.md']");
    project.git("switch -q main");
    project.write("CLAUDE.md", "private rule\n").write("REVIEW.md", "public rule\n").commit().git("switch -qc next");
    project.write("app.py", "changed\n").run("run").expect(0, "APPROVED");
    assert!(project.has_shown("public rule") && !project.has_shown("private rule"));
}

#[test]
fn a_key_in_a_task_an_answer_or_a_spec_reaches_no_row_or_prompt() {
    const KEY: &str = "sk-ant-api03-Zm9vYmFyYmF6cXV4MTIzNDU2Nzg5MGFiY2RlZmdo";
    let project = Project::new("[[rule]]\ntimes = 2\ndo = 'crash'");
    project.write("spec.md", &format!("Use {KEY}\n")).sh("echo spec.md >> .git/info/exclude");
    project.run("open --plan 7 --spec spec.md").expect(0, "OPEN");
    let held =
        project.run(&format!("dispatch --plan 7 --gate code-review --step initial --task {KEY}")).expect(5, "HELD");
    project.run(&format!("{} --answer {KEY}", held.resume())).expect(0, "APPROVED");
    assert!(project.prompt(2).matches("[masked]").count() == 3, "{}", project.prompt(2));
    assert!(contents(&project.state.join("pipeline-events")).iter().all(|(_, rows)| !rows.contains(KEY)));
}
