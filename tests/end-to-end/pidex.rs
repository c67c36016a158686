//! Continuing PIDEX's state, without its faults. These histories are written here, from its format.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::dispatch::step;
use crate::support::*;

fn sha(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

fn key(project: &Project) -> String {
    format!("app-{}", &sha(project.app.to_str().unwrap())[..12])
}

fn opening(project: &Project, pipeline: &str, plan: &str) -> Value {
    json!({"event_type": "pipeline_started", "project_path": project.app, "pipeline_id": pipeline, "plan_key": plan, "metadata": null})
}

fn row(kind: &str, plan: &str, mode: &str, more: Value) -> Value {
    let mut metadata = json!({"runFamilyId": "run-7", "planId": plan, "reviewGate": "code-review", "reviewMode": mode, "attemptId": format!("a-{mode}")});
    metadata.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    json!({"timestamp": "2026-08-01T10:15:00.000Z", "event_type": kind, "metadata": metadata})
}

fn finished(plan: &str, mode: &str, outcome: &str) -> Vec<Value> {
    let rows = ["start_reserved", "spawn_entered", "spawn_accepted", "spawn_returned"]
        .map(|kind| row(kind, plan, mode, Value::Null));
    rows.into_iter().chain([row("review_outcome", plan, mode, json!({"outcome": outcome}))]).collect()
}

fn rejected() -> Vec<Value> {
    finished("plan-007", "initial", "CHANGES_REQUESTED")
}

/// One attempt of the first review, in the newer form. A last row with `=` has that outcome or status.
fn attempt(generation: u32, ordinal: u32, kinds: &str) -> Vec<Value> {
    let id = sha(&format!("run-7|plan-007|code-review|initial|a-initial|{generation}|{ordinal}"));
    let one = |kind: &str| {
        let mut more = json!({"physicalGeneration": generation, "physicalOrdinal": ordinal, "physicalAttemptId": id});
        match kind.split_once('=') {
            Some(("review_hold", "REVIEW_ABORTED")) => more["status"] = "REVIEW_ABORTED".into(),
            Some(("review_hold", status)) => (more["status"], more["holdId"]) = (status.into(), "hold-of-pidex".into()),
            Some(("completion_prepared", outcome)) => more["intendedOutcome"] = outcome.into(),
            Some((_, outcome)) => more["outcome"] = outcome.into(),
            None => {}
        }
        row(kind.split('=').next().unwrap(), "plan-007", "initial", more)
    };
    format!("start_reserved spawn_entered {kinds}").split_whitespace().map(one).collect()
}

fn write_stream(project: &Project, folder: &str, pipeline: &str, rows: &[Value]) -> PathBuf {
    let path = format!("../state/pipeline-events/{folder}/{pipeline}.jsonl");
    project.write(&path, &rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    project.app.join(path)
}

fn write_plan(project: &Project, folder: &str, pipeline: &str, plan: &str, rows: &[Value]) -> PathBuf {
    project.write(&format!("../state/pipeline-events/{folder}/{plan}.current"), pipeline);
    write_stream(project, folder, pipeline, &[&[opening(project, pipeline, plan)], rows].concat())
}

fn pidex_project(rows: &[Value]) -> Project {
    let project = Project::bare();
    write_plan(&project, &key(&project), "run-7", "plan-007", rows);
    project
}

#[test]
fn a_plan_is_taken_over_once_with_a_second_opening_that_pidex_refuses() {
    let project = pidex_project(&rejected());
    let before = fs::read_to_string(project.stream()).unwrap();
    assert_eq!(project.run("status --plan 7").json["gates"].as_array().unwrap().len(), 4);
    project.run(&step("review2")).expect_error(1, "REVIEW_DISPATCH_DENIED");
    assert_eq!(fs::read_to_string(project.stream()).unwrap(), before);

    project.run(&step("correction1")).expect(0, "OPEN");
    project.run(&step("review1")).expect(0, "APPROVED");
    assert!(fs::read_to_string(project.stream()).unwrap().starts_with(&before));
    assert_eq!(
        project
            .rows()
            .iter()
            .filter(|row| row["event_type"] == "pipeline_started" && row["pipeline_id"] == "run-7")
            .count(),
        2
    );

    let edited = fs::read_to_string(project.stream()).unwrap().replacen("10:15", "10:16", 1);
    fs::write(project.stream(), edited).unwrap();
    project.run("verify").expect_error(1, "REVIEW_HISTORY_INVALID");
}

#[test]
fn a_legacy_history_is_used_only_if_exactly_one_names_this_project() {
    for (folders, code) in
        [(&[][..], "REVIEW_AUTHORITY_NOT_FOUND"), (&["old-name"], ""), (&["app", "old-name"], "REVIEW_HISTORY_INVALID")]
    {
        let (project, mut stranger) = (Project::bare(), Project::bare());
        folders.iter().for_each(|folder| drop(write_plan(&project, folder, "run-7", "plan-007", &rejected())));
        stranger.app = project.root.join("elsewhere");
        write_plan(&stranger, "theirs", "run-7", "plan-007", &rejected());

        let before = contents(&project.state.join("pipeline-events"));
        assert_eq!(project.run(&step("correction1")).text("/code"), code, "{folders:?}");
        assert_eq!(before == contents(&project.state.join("pipeline-events")), !code.is_empty());
        assert!(!project.state.join("pipeline-events").join(key(&project)).exists(), "nothing is migrated");
        assert_eq!(project.run("status --all").json["plans"].as_array().unwrap().len(), folders.len().min(1));
    }
}

#[test]
fn a_stream_that_opens_another_project_or_is_a_link_fails_closed() {
    let project = pidex_project(&[]);
    let (stream, text) = (project.stream(), fs::read_to_string(project.stream()).unwrap());
    fs::write(&stream, text.replace("/app", "/other")).unwrap();
    project.run(&step("initial")).expect_error(1, "REVIEW_HISTORY_INVALID");
    fs::remove_file(&stream).unwrap();
    std::os::unix::fs::symlink(project.write("../real", &text).root.join("real"), &stream).unwrap();
    project.run(&step("initial")).expect_error(1, "REVIEW_HISTORY_INVALID");
}

#[test]
fn a_split_is_noticed_when_it_appears_or_changes_and_is_left_alone() {
    let project = pidex_project(&[]);
    write_plan(&project, &key(&project), "run-8", "plan-008", &[]);
    let other_gate =
        |gate| project.run(&format!("dispatch --plan 7 --gate {gate} --step initial")).expect(0, "APPROVED");
    std::thread::sleep(std::time::Duration::from_millis(50));
    other_gate("qa");
    write_plan(&project, &key(&project), "run-8", "plan-008", &rejected());

    let before = contents(&project.state.join("pipeline-events"));
    for command in [&step("initial"), "recover --plan 7", "verify"] {
        assert!(
            project.run(command).expect_error(1, "REVIEW_HISTORY_INVALID").text("/message").contains("run-8.jsonl")
        );
    }
    assert!(before == contents(&project.state.join("pipeline-events")));
    other_gate("security");

    let ours = Project::bare();
    ours.run("open --plan 7");
    ours.scenario(ALWAYS_REJECTS).run(&step("initial"));
    fs::copy(ours.stream(), ours.stream().with_file_name("copy.jsonl")).unwrap();
    ours.run(&step("correction1")).expect_error(1, "REVIEW_HISTORY_INVALID");
}

#[test]
fn the_newer_rows_for_attempts_and_holds_are_continued() {
    let (failed, unstarted) =
        ("spawn_accepted spawn_returned physical_outcome=TIMED_OUT", "physical_outcome=FAILED_TO_START_TRANSIENT");
    let hold = "review_hold=PRIMARY_REVIEW_UNAVAILABLE";
    let held = [attempt(0, 0, failed), attempt(0, 1, &format!("{failed} {hold}"))].concat();
    let resumed = ["review_resume_authorized", "review_resume_consumed"]
        .map(|kind| row(kind, "plan-007", "initial", json!({"holdId": "hold-of-pidex"})));
    let closeout = vec![row("pipeline_closeout_started", "plan-007", "initial", Value::Null)];
    let cases = [
        ([attempt(0, 0, failed), closeout].concat(), "APPROVED", Some(1)),
        ([attempt(0, 0, unstarted), attempt(0, 1, failed)].concat(), "HELD", None),
        ([attempt(0, 0, failed), attempt(0, 1, &format!("{unstarted} {hold}"))].concat(), "HELD", None),
        (held.clone(), "HELD", None),
        ([&held[..], &resumed].concat(), "APPROVED", Some(0)),
        ([&held[..], &resumed, &attempt(1, 0, failed)].concat(), "APPROVED", Some(1)),
        (attempt(0, 0, "spawn_accepted review_hold=REVIEW_ABORTED"), "HELD", None),
        (attempt(0, 0, "spawn_accepted completion_prepared=APPROVED"), "APPROVED", None),
        (attempt(0, 0, "spawn_accepted"), "ERROR", None),
        ([attempt(0, 0, failed), attempt(0, 1, failed), attempt(0, 2, "")].concat(), "ERROR", None),
        ([attempt(0, 0, failed), attempt(1, 0, failed)].concat(), "ERROR", None),
    ];
    for (rows, status, ordinal) in cases {
        let project = pidex_project(&rows);
        let ran = project.run(&step("initial"));
        assert_eq!(
            (ran.status(), project.launches().first().and_then(|run| run["ordinal"].as_u64())),
            (status, ordinal),
            "{rows:?}"
        );
        if status == "HELD" {
            project.run(&ran.resume()).expect(0, "APPROVED");
        }
    }
}

fn take_lock(project: &Project, owner: &str) -> PathBuf {
    let lock = format!("../state/pipeline-events/.selection-{}-plan-007.lock", key(project));
    project.write(&format!("{lock}/owner.json"), owner).app.join(lock)
}

#[test]
fn a_live_pidex_process_is_waited_for_and_contention_is_never_uncertain() {
    let project = pidex_project(&[]);
    let lock = take_lock(&project, &json!({"pid": std::process::id(), "key": "k"}).to_string());
    project.run("unlock --plan 7").expect(10, "BUSY");
    let mut waiting = project.spawn(&step("initial"));
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert!(waiting.try_wait().unwrap().is_none());

    // What it wrote under its lock is what counts.
    write_plan(&project, &key(&project), "run-7", "plan-007", &finished("plan-007", "initial", "APPROVED"));
    fs::rename(lock, project.root.join("released")).unwrap();
    assert_eq!(Ran::of(waiting).expect(0, "APPROVED").json["launched"], 0);
}

#[test]
fn a_lock_with_a_dead_or_unknown_owner_fails_closed_until_unlock() {
    let reused = json!({"pid": std::process::id(), "processStart": "1"}).to_string();
    let owners = ["not json", "", r#"{"pid": 2147483000, "processStart": "1"}"#]
        .into_iter()
        .chain(cfg!(all(target_os = "linux", not(feature = "portable"))).then_some(&*reused));
    for owner in owners {
        let project = pidex_project(&[]);
        let lock = take_lock(&project, owner);
        project.run(&step("initial")).expect_error(1, "REVIEW_SELECTION_LOCK_UNCERTAIN");
        project
            .run_with("unlock --plan 7", &[("REVIEW_BUDGET_ROLE", "host-agent")])
            .expect_error(1, "REVIEW_CALLER_REFUSED");
        assert!(project.run("unlock --plan 7 --dry-run").text("/steps/0").contains(".selection-") && lock.exists());

        project.run("unlock --plan 7").expect(0, "OK");
        assert_eq!(contents(&project.state.join("backups"))[0].1, owner);
        assert!(project.events("--plan 7").contains(&"operator".to_owned()));
        project.run(&step("initial")).expect(0, "APPROVED");
    }
}

#[test]
fn rows_under_other_spellings_of_a_plan_are_one_budget() {
    let project = pidex_project(
        &[finished("plan-07", "initial", "CHANGES_REQUESTED"), finished("plan-7", "correction1", "SUBMITTED")].concat(),
    );
    assert_eq!(project.run("status --plan 7").text("/gates/1/next"), "review1");
    let doubled = pidex_project(&[finished("plan-07", "initial", "APPROVED"), rejected()].concat());
    doubled.run(&step("correction1")).expect_error(1, "REVIEW_HISTORY_INVALID");

    let padded = Project::bare();
    write_plan(&padded, &key(&padded), "run-7", "plan-0007", &finished("plan-0007", "initial", "APPROVED"));
    assert_eq!(padded.run(&step("initial")).expect(0, "APPROVED").json["launched"], 0);
}

const FULL_FORM: &str =
    "findingId = 'F-1', relation = 'new', class = 'Process', reproductionState = 'causal', causedByCorrection = false";

#[test]
fn items_in_pidexs_archive_keep_its_ids_and_layout_whatever_the_finding_says() {
    let project = pidex_project(&[]);
    let finding = format!(
        "{FULL_FORM}, severity = 'Low', disposition = 'tbr_immediate', title = 'The password: field is logged', affectedIdentifiers = []"
    );
    project.write("wiki/tbr/index.md", "").scenario(&format!("[[rule]]\nfindings = [{{{finding}}}]"));
    project.run(&step("initial")).expect(0, "APPROVED");
    project.run("dispatch --plan 7 --gate qa --step initial").expect(0, "APPROVED");

    let item = project.read("wiki/tbr/items/TBR-e610a73a9417-the-password-field-is-logged.md");
    assert!(
        item.contains("findingClass: Process\n")
            && item.contains("affectedIdentifiers:\n  - none\n---\n")
            && !item.contains("password:"),
        "{item}"
    );
    assert_eq!(project.findings().iter().filter(|entry| entry["title"] == "The password: field is logged").count(), 2);
}

#[test]
fn the_archive_is_not_written_for_a_review_that_the_history_refuses() {
    let project = pidex_project(&[]);
    project
        .scenario("[[rule]]\nfindings = [{title = 'Later'}]")
        .run(&step("review1"))
        .expect_error(1, "REVIEW_DISPATCH_DENIED");
    assert!(files_in(&project.app).is_empty());
}

#[test]
fn a_finding_that_is_archived_again_collides_with_nothing() {
    let review = |step, detail| {
        format!(
            "[[rule]]\nstep = '{step}'\ndo = 'reject'\nfindings = [{{{FULL_FORM}, title = 'Nit', detail = '{detail}', disposition = 'tbr_immediate'}}]\n"
        )
    };
    let project =
        Project::new(&[review("initial", "one"), review("review1", "two"), review("review2", "three")].concat());
    project.run("run").expect(3, "CLOSED_WITH_TBR");
    assert_eq!(project.findings().iter().filter(|entry| entry["title"] == "Nit").count(), 1);
}

#[test]
fn an_invalid_payload_does_not_wedge_the_gate() {
    let project = Project::with_script(
        &format!("test $REVIEW_BUDGET_ORDINAL = 0 && printf '```pidex-review-outcome-v1\\n{{\\n```\\n'; {APPROVE}"),
        "text",
        "",
    );
    project.run("run").expect(0, "APPROVED");
    assert_eq!(project.script_runs().len(), 2);
}

#[test]
fn replaying_a_finished_completion_that_pidex_recorded_gives_its_result() {
    let project = pidex_project(&[rejected(), finished("plan-007", "correction1", "READY_FOR_REVIEW")].concat());
    assert_eq!(project.run(&step("initial --attempt-id a-initial")).expect(9, "CHANGES_REQUESTED").json["launched"], 0);
}

#[test]
fn an_aborted_pipeline_reopens_with_the_budget_that_it_had_left() {
    let project = Project::bare();
    let mut aborted = opening(&project, "run-7", "plan-007");
    aborted["event_type"] = "pipeline_aborted".into();
    write_stream(
        &project,
        &key(&project),
        "run-7",
        &[vec![opening(&project, "run-7", "plan-007")], rejected(), vec![aborted]].concat(),
    );
    project.run(&step("correction1")).expect_error(1, "REVIEW_AUTHORITY_NOT_FOUND");
    assert_eq!(project.run("open --plan 7").expect(0, "OPEN").text("/gates/1/next"), "correction1");
    assert_eq!(project.run(&step("correction1")).json["launched"], 1);
}

#[test]
fn other_streams_are_not_read_again_unless_they_change() {
    let project = pidex_project(&[]);
    write_plan(&project, &key(&project), "run-8", "plan-008", &finished("plan-008", "initial", "APPROVED"));
    std::thread::sleep(std::time::Duration::from_millis(50));
    project.scenario(ALWAYS_REJECTS).run(&step("initial"));
    // If the cache is believed and the stream is not read, a lie in the cache shows.
    let cache = files_in(&project.state.join("cache")).remove(0);
    fs::write(&cache, fs::read_to_string(&cache).unwrap().replace("[[\"plan-008\"", "[[\"plan-007\"")).unwrap();
    project.run(&step("correction1")).expect_error(1, "REVIEW_HISTORY_INVALID");
    fs::remove_file(cache).unwrap();
    project.run(&step("correction1")).expect(0, "OPEN");
}

#[test]
fn a_new_critical_finding_blocks_and_the_label_assigned_does_not() {
    for (keys, code) in [
        ("relation = 'new', severity = 'Critical', disposition = 'tbr_immediate'", 9),
        ("relation = 'assigned', severity = 'Low'", 0),
    ] {
        let project = pidex_project(&[]);
        assert_eq!(
            project
                .scenario(&format!("[[rule]]\nfindings = [{{findingId = 'X', title = 'It', {keys}}}]"))
                .run(&step("initial"))
                .code,
            Some(code)
        );
    }
}

#[test]
fn damage_to_one_plan_or_project_blocks_no_other_and_can_be_repaired() {
    let (project, mut gone) = (pidex_project(&rejected()), Project::bare());
    let stream = project.stream();
    fs::write(&stream, format!("{}{{\"torn", fs::read_to_string(&stream).unwrap())).unwrap();
    gone.app = project.root.join("deleted");
    write_plan(&gone, "deleted", "run-8", "plan-008", &[]);
    fs::remove_dir(&gone.app).unwrap();
    project
        .write("../state/pipeline-events/garbled/plan-008.current", "x")
        .write("../state/pipeline-events/garbled/x.jsonl", "{");

    project.run(&step("correction1")).expect_error(1, "REVIEW_HISTORY_INVALID");
    project.run("open --plan 8").expect(0, "OPEN");
    project.run("dispatch --plan 8 --gate qa --step initial").expect(0, "APPROVED");
    project.run("recover --plan 7").expect(0, "OK");
    project.run(&step("correction1")).expect(0, "OPEN");
}

#[test]
fn an_attempt_that_pidex_left_uncertain_can_be_given_up() {
    let project = pidex_project(&rejected()[..2]);
    project.run(&step("initial")).expect_error(1, "SPAWN_ENTERED_UNCERTAIN");
    project.run("recover --plan 7").expect(0, "OK");
    project.run(&step("initial")).expect(0, "APPROVED");
    assert_eq!(project.launches()[0]["ordinal"], 1);
}

#[test]
fn a_decision_that_pidex_asked_for_has_a_way_out() {
    let mut rows = finished("plan-007", "initial", "USER_DECISION_REQUIRED");
    rows.insert(
        3,
        row("completion_prepared", "plan-007", "initial", json!({"intendedOutcome": "USER_DECISION_REQUIRED"})),
    );
    let project = pidex_project(&rows);
    let held = project.run(&step("initial")).expect_hold("USER_DECISION_REQUIRED");
    project.run(&format!("{} --answer Stay-in-scope", held.resume())).expect(0, "APPROVED");
    assert!(project.prompt(0).contains("Stay-in-scope"));
}

#[test]
fn unlock_finds_the_locks_of_a_plan_that_pidex_spelled_with_more_zeros() {
    let project = Project::bare();
    write_plan(&project, &key(&project), "run-7", "plan-0007", &[]);
    project.write(&format!("../state/pipeline-events/.selection-{}-plan-0007.lock/owner.json", key(&project)), "dead");
    project.run(&step("initial")).expect_error(1, "REVIEW_SELECTION_LOCK_UNCERTAIN");
    project.run("verify --plan 7").expect_error(1, "REVIEW_SELECTION_LOCK_UNCERTAIN");
    project.run("unlock --plan 7").expect(0, "OK");
    project.run(&step("initial")).expect(0, "APPROVED");
}

#[test]
fn a_split_is_noticed_however_far_into_a_stream_it_lies() {
    let project = pidex_project(&[]);
    let filler = vec![json!({"text": "x".repeat(1 << 20)}); 33];
    write_stream(&project, &key(&project), "other", &[filler, rejected()].concat());
    project.run(&step("initial")).expect_error(1, "REVIEW_HISTORY_INVALID");
}

#[test]
fn a_stream_of_ours_is_known_as_that_once_its_first_run_has_ended() {
    let project = Project::new("");
    let pipeline = project.run("run").text("/pipeline_id").to_owned();
    let cache = contents(&project.state.join("cache")).remove(0).1;
    assert_eq!(cache.lines().nth(1), Some(&*json!([pipeline]).to_string()));
}
