//! The Stop hook's protocol. `tests/clients` has it under the real CLIs.

use serde_json::json;

use crate::support::*;

fn stop(project: &Project, prompt: &str, was_sent_back: bool) -> Ran {
    let input = json!({"cwd": project.app, "prompt_id": prompt, "stop_hook_active": was_sent_back, "last_assistant_message": "I dispute F-1: it is checked."});
    let ran = project.run_on("hook", &input.to_string());
    assert_eq!(ran.code, Some(0));
    ran
}

#[test]
fn the_agent_is_sent_back_twice_and_only_the_persons_next_prompt_renews_the_budget() {
    let project = Project::new(ALWAYS_REJECTS);
    assert!(stop(&project, "first", false).text("/reason").contains("A scripted defect"));
    project.write("app.py", "edited\n").commit().git("switch -qc elsewhere");
    assert_eq!(stop(&project, "first", true).text("/decision"), "block");
    project.git("switch -q feature");
    assert!(stop(&project, "first", true).text("/systemMessage").contains("CLOSED_WITH_TBR"));
    assert!(project.steps() == ["initial", "review1", "review2"] && project.prompt(1).contains("I dispute F-1"));
    project.run("run").expect(3, "CLOSED_WITH_TBR");

    assert_eq!(stop(&project, "a question", false).stdout, "");
    project.write("app.py", "again\n").commit();
    assert_eq!(stop(&project, "first", false).text("/decision"), "");
    assert_eq!(project.launches().len(), 3);
    project.write("app.py", "as asked\n");
    assert_eq!(stop(&project, "second", false).text("/decision"), "block");
    assert_eq!(project.run("status").text("/plan"), "branch-feature+2");
}

#[test]
fn work_that_came_after_a_prompts_approval_is_reviewed_at_the_next_prompts_stop() {
    let project = Project::new("");
    stop(&project, "first", false);
    stop(project.write("app.py", "too late\n"), "first", false);
    assert_eq!(project.launches().len(), 1);
    stop(&project, "a question", false);
    assert!(project.prompt(1).contains("too late"));
}

#[test]
fn a_failed_reviewer_or_a_broken_configuration_never_blocks() {
    let project = Project::new("[[rule]]\ndo = 'crash'");
    let told = stop(&project, "first", false);
    assert!(
        told.text("/systemMessage").contains("crashed")
            && !told.stdout.contains("decision")
            && !told.stdout.contains("hold-")
    );
    assert!(
        stop(project.write("../config.toml", "nonsense"), "first", false)
            .text("/systemMessage")
            .contains("config.toml")
    );
}

#[test]
fn it_does_nothing_with_no_change_outside_git_or_in_our_own_children() {
    let mut project = Project::new("");
    project.git("switch -q main");
    assert_eq!(stop(&project, "first", false).stdout, "");
    assert_eq!(stop(&Project::bare(), "first", false).stdout, "");
    project.environment.push(("REVIEW_BUDGET_ATTEMPT".into(), "token".into()));
    assert_eq!(stop(project.write("app.py", "changed"), "first", false).stdout, "");
    assert!(project.launches().is_empty());
}

#[test]
fn install_keeps_all_else_in_the_settings_and_adds_the_hook_once() {
    let project = Project::new("");
    let theirs = json!({"hooks": [{"type": "command", "command": "./lint"}]});
    project.write(
        ".claude/settings.json",
        &format!("\u{feff}{}\r\n", json!({"model": "opus", "env": {"A": "1"}, "hooks": {"Stop": [theirs]}})),
    );
    assert!(project.run_plain("hook install").stdout.contains("your next prompt that changes files opens a successor"));
    project.run("hook install").expect(0, "OK");
    let settings: serde_json::Value = serde_json::from_str(&project.read(".claude/settings.json")).unwrap();
    assert_eq!(
        (&settings["model"], &settings["hooks"]["Stop"][0], settings["hooks"]["Stop"].as_array().unwrap().len()),
        (&"opus".into(), &theirs, 2)
    );
    assert_eq!(settings["env"], json!({"A": "1", "REVIEW_BUDGET_ROLE": "host-agent"}));

    project.write(".claude/settings.json", "{ // a comment").run("hook install").expect(2, "ERROR");
    assert_eq!(project.read(".claude/settings.json"), "{ // a comment");
}

/// An event of the session that the first letter of the prompt's id names.
fn event(project: &Project, name: &str, prompt: &str, more: serde_json::Value) -> Ran {
    let mut input =
        json!({"hook_event_name": name, "cwd": project.app, "session_id": prompt[..1], "prompt_id": prompt});
    input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    project.run_on("hook", &input.to_string())
}

fn submit(project: &Project, prompt: &str, words: &str) {
    assert_eq!(event(project, "UserPromptSubmit", prompt, json!({"prompt": words})).stdout, "");
}

fn is_sent_back(project: &Project, prompt: &str) -> bool {
    event(project, "Stop", prompt, json!({})).text("/decision") == "block"
}

/// On `main`, which `origin` has too. `../theirs` is a colleague's clone.
fn on_main() -> Project {
    let project = Project::honest("true", "");
    project.sh("git switch -q main; git clone -q --bare . ../origin; git remote add origin ../origin
        git push -qu origin main; git clone -q ../origin ../theirs");
    project
}

#[test]
fn work_is_reviewed_wherever_the_agent_commits_or_pushes_it() {
    for (setup, push) in [
        ("git remote remove origin", "true"),
        ("true", "git push -q"),
        ("true", "git push -q ../origin main; git fetch -q"),
        ("git switch -qc topic", "git push -q origin topic:main"),
        ("git switch -q --detach", "true"),
        ("git switch -q --detach", "git push -q origin HEAD:main"),
    ] {
        for is_prompt_reported in [true, false] {
            let project = on_main();
            project.sh(setup);
            assert!(!is_sent_back(&project, "a0"));
            for (prompt, text) in [("a1", "sound\n"), ("a2", "sound\nDEFECT\n")] {
                if is_prompt_reported {
                    submit(&project, prompt, "Make it so.");
                }
                project.write("new.py", text).commit().sh(push);
                assert_eq!(is_sent_back(&project, prompt), prompt == "a2", "{setup}; {push}");
            }
            assert!(project.has_shown("+sound") && project.has_shown("Make it so.") == is_prompt_reported);

            project.write("new.py", "sound\nmended\n").commit().sh(push);
            let told = event(&project, "Stop", "a2", json!({"stop_hook_active": true}));
            assert!(told.text("/systemMessage").contains("APPROVED"), "{setup}; {push}: {told:?}");
            assert!(project.has_shown("+mended"));
        }
    }
}

#[test]
fn what_the_agent_pulls_is_not_its_work() {
    let project = on_main();
    submit(&project, "a1", "Catch up, then greet.");
    project.sh("cd ../theirs; echo DEFECT > theirs.py; git add -A; git commit -qm theirs; git push -q");
    project.sh("git pull -q; echo hello > mine.py; git add -A; git commit -qm mine; git push -q");
    assert!(!is_sent_back(&project, "a1") && project.has_shown("+hello") && !project.has_shown("DEFECT"));
}

#[test]
fn a_second_session_gets_no_findings_and_spends_no_round() {
    let project = Project::honest("true", "");
    assert!(is_sent_back(project.write("app.py", "DEFECT\n"), "a1"));
    for prompt in ["b1", "b2"] {
        assert!(!is_sent_back(project.write("app.py", &format!("DEFECT, half mended at {prompt}\n")), prompt));
    }
    event(project.write("app.py", "mended\n"), "Stop", "a1", json!({"stop_hook_active": true}));
    assert_eq!(project.run("status").expect(0, "APPROVED").spent(), (2, 1));
}

#[test]
fn a_stop_spends_nothing_while_a_background_task_runs() {
    let project = Project::honest("true", "");
    submit(&project, "a1", "Write it in the background.");
    event(
        project.write("app.py", "half\n"),
        "Stop",
        "a1",
        json!({"background_tasks": [{"id": "t", "status": "running"}]}),
    );
    assert!(project.script_runs().is_empty());
    submit(project.write("app.py", "DEFECT\n"), "a2", "<task-notification>");
    assert!(is_sent_back(&project, "a2"));
}

#[test]
fn the_persons_run_reviews_pushed_commits_whose_review_was_put_off() {
    let project = on_main();
    submit(&project, "a1", "Greet, and start the server.");
    project.write("new.py", "DEFECT\n").commit().git("push -q");
    event(&project, "Stop", "a1", json!({"background_tasks": [{"id": "server", "status": "running"}]}));
    project.run("run --review-only").expect(9, "CHANGES_REQUESTED");
}
