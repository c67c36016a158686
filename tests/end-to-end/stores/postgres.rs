//! What only a shared store can do: runners with no disk in common, and a server that fails.

use std::collections::HashSet;
use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use super::server::{ENCODED_PASSWORD, PASSWORD, Server, program, succeed};
use super::{Backend, FAILS_ONCE_AT_REVIEW1, Files, INITIAL, release, start_review, waiting_reviewer};
use crate::mcp::client::Client;
use crate::support::{ALWAYS_REJECTS, APPROVE, Project, REJECTS_ONCE, Ran, contents, files_in, json_lines, wait_until};

/// One repository, spelled three ways. Nothing is ever fetched from it.
const REMOTES: [&str; 3] = [
    "git@git.invalid:acme/shop.git",
    "https://ci:token@git.invalid/Acme/shop",
    "ssh://git@git.invalid:2222/acme/shop.git/",
];
const UNAVAILABLE: &str = "REVIEW_STORE_UNAVAILABLE";

impl Backend for Server {
    fn attach(&self, project: Project) -> Project {
        project.git(&format!("remote add origin {}", REMOTES[0]));
        using(project, &self.url())
    }

    fn stream(&self, _: &Project) -> String {
        self.sql(
            "select convert_from(string_agg(lines, '' order by plan_id, start), 'UTF8') from review_budget.appends",
        ) + "\n"
    }

    fn overwrite(&self, _: &Project, stream: &str) {
        self.sql(&format!(
            "delete from review_budget.appends;
            insert into review_budget.appends select id, 0, convert_to($text${stream}$text$, 'UTF8') from review_budget.plans"
        ));
    }
}

fn using(mut project: Project, store: &str) -> Project {
    project.environment = vec![("REVIEW_BUDGET_STORE".to_owned(), store.to_owned())];
    project
}

/// Clones of one repository, each with a home and a state folder of its own.
fn fleet<const N: usize>(server: &Server, scenario: &str) -> [Project; N] {
    let origin = Project::new("");
    std::array::from_fn(|index| {
        let runner = Project::bare();
        runner.scenario(scenario).git(&format!("clone -q {} .", origin.app.display()));
        runner.git(&format!("remote set-url origin {}", REMOTES[index % REMOTES.len()]));
        using(runner, &server.url())
    })
}

fn hand_over(from: &Project, to: &Project) {
    from.commit();
    to.git(&format!("pull -q --ff-only {} feature", from.app.display()));
}

fn event_types(stream: &str) -> Vec<String> {
    json_lines(stream).iter().map(|row| row["event_type"].as_str().unwrap().to_owned()).collect()
}

/// The rows of the same run on files, with nothing going wrong.
fn undisturbed(scenario: &str) -> Vec<String> {
    let project = Project::new(scenario);
    project.run("run");
    event_types(&Files.stream(&project))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn three_clones_take_turns_on_one_budget() {
    let server = Server::ready();
    let scenario = format!("{ALWAYS_REJECTS}[[rule]]\nrole = 'corrector'\nshell = 'echo fix >> app.py'\n");
    let runners: [_; 3] = fleet(&server, &scenario);
    runners[0].run("open --plan 7");
    for (turn, step) in ["initial", "correction1", "review1", "correction2", "review2"].into_iter().enumerate() {
        runners[turn % 3].run(&format!("dispatch --plan 7 --gate code-review --step {step}"));
        hand_over(&runners[turn % 3], &runners[(turn + 1) % 3]);
    }
    hand_over(&runners[2], &runners[0]);

    for runner in &runners {
        assert_eq!(runner.run("run --plan 7").expect(3, "CLOSED_WITH_TBR").spent(), (3, 2));
        assert!(!runner.state.join("pipeline-events").exists());
    }
    let steps = runners.each_ref().map(|runner| runner.steps().join(" "));
    assert_eq!(steps, ["initial correction2", "correction1 review2", "review1"]);
    assert!(runners[1].prompt(0).contains("A scripted defect"), "the findings reach the next runner");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn another_clone_resumes_a_hold_and_knows_what_was_approved() {
    let server = Server::ready();
    let [first, second] = fleet(&server, FAILS_ONCE_AT_REVIEW1);
    let resume = first.run("run").expect(5, "HELD").resume();
    hand_over(&first, &second);

    assert_eq!(second.scenario("").run(&resume).expect(0, "APPROVED").spent(), (2, 1));
    assert_eq!(second.steps(), ["review1"]);
    first.run("status --check").expect(0, "APPROVED");
    first.write("app.py", "unreviewed\n").run("status --check").expect(8, "STALE");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_project_is_named_by_its_setting_or_else_its_remote() {
    let server = Server::ready();
    let [first, second] = fleet(&server, "");
    first.run("run").expect(0, "APPROVED");
    second.git("remote set-url origin https://git.invalid/acme/other");
    second.run("status --check --plan branch-feature").expect_error(1, "REVIEW_AUTHORITY_NOT_FOUND");
    second.git("remote remove origin");
    second.run("run").expect_error(2, "REVIEW_CONFIGURATION_INVALID");

    second.configure("project_name = 'git.invalid/acme/shop'", "").run("run").expect(0, "APPROVED");
    assert!(second.launches().is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_spelling_of_a_local_remote_names_one_project() {
    let server = Server::ready();
    let [first, second] = fleet(&server, "");
    let origin = first.app.display();
    first.git(&format!("remote set-url origin {origin}"));
    first.run("run").expect(0, "APPROVED");
    let link = second.app.with_file_name("link");
    std::os::unix::fs::symlink(&first.app, link).unwrap();
    for url in [format!("file://{origin}/"), format!("{origin}/.git/.."), format!("{origin}/.git"), "../link".into()] {
        second.git(&format!("remote set-url origin {url}"));
        second.run("run").expect(0, "APPROVED");
        assert!(second.launches().is_empty(), "{url}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn thirty_two_clones_racing_for_one_dispatch_launch_one_child() {
    let server = Server::ready();
    let runners: [_; 32] = fleet(&server, "");
    runners[0].run("open --plan 7");
    for ran in runners.each_ref().map(|runner| runner.spawn(INITIAL)).map(Ran::of) {
        assert!(matches!(ran.status(), "APPROVED" | "BUSY"), "{ran:?}");
    }
    assert_eq!(runners.iter().flat_map(Project::launches).count(), 1);
    assert_eq!(event_types(&server.stream(&runners[0])), undisturbed(""));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_race_has_one_winner_even_if_every_runner_gets_the_advisory_lock() {
    let server = Server::ready();
    let runners: [_; 32] = fleet(&server, "");
    runners[0].run("open --plan 7");
    // Each append waits until all 32 have read the same head and sent theirs.
    server.sql(
        "create function public.pg_try_advisory_lock(bigint) returns boolean return true;
        alter role runner set search_path = public, pg_catalog;
        create sequence arrivals; grant all on arrivals to runner;
        create function await_all() returns trigger language plpgsql as $$ begin
            perform nextval('arrivals');
            while (select last_value from arrivals) < 32 loop perform pg_sleep(0.1); end loop;
            return null;
        end $$;
        create trigger await_all before update on review_budget.plans execute function await_all()",
    );
    let ran = runners.each_ref().map(|runner| runner.spawn(INITIAL)).map(Ran::of);

    let with = |status| ran.iter().filter(|ran| ran.status() == status).count();
    assert_eq!((with("APPROVED"), with("BUSY")), (1, 31), "{ran:?}");
    assert_eq!(runners.iter().flat_map(Project::launches).count(), 1);
    assert_eq!(event_types(&server.stream(&runners[0])), undisturbed(""));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_vanished_runners_attempt_is_uncertain_until_an_operator_recovers_it() {
    let server = Server::ready();
    let [vanishing, other] = fleet(&server, "");
    let vanishing = waiting_reviewer(vanishing);
    other.script(&format!("echo $REVIEW_BUDGET_ORDINAL > ../ordinal\n{APPROVE}"), "text", "");
    let mut runner = start_review(&vanishing, &server, "run");
    other.run("run").expect(10, "BUSY");
    other.run("recover --confirm").expect(10, "BUSY");

    runner.kill().unwrap();
    runner.wait().unwrap();
    other.run("run").expect_error(1, "REVIEW_PHYSICAL_ACCEPTED_UNCERTAIN");
    assert!(other.script_runs().is_empty());

    other.run("recover --confirm").expect(0, "OK");
    other.run("run").expect(0, "APPROVED");
    assert_eq!(other.read("../ordinal"), "1\n", "the lost attempt stays spent");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_runner_that_was_given_up_cannot_report_late() {
    let server = Server::ready();
    let [late, other] = fleet(&server, "");
    let late = waiting_reviewer(late);
    let runner = start_review(&late, &server, "run");
    server.sql("select pg_terminate_backend(pid, 10000) from pg_stat_activity where usename = 'runner'");
    other.run("recover --confirm").expect(0, "OK");
    let stream = server.stream(&other);

    release(&late);
    Ran::of(runner).expect(10, "BUSY");
    assert_eq!(server.stream(&other), stream);
}

/// Kills the server during a review, and lets the review end while it is down.
fn finish_review_without_server(server: &mut Server, project: &Project) -> std::process::Child {
    let runner = start_review(project, server, "run");
    server.kill();
    release(project);
    wait_until("the review ends", || files_in(&project.state).iter().any(|path| path.ends_with("exit.json")));
    runner
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_run_outlasts_a_server_that_is_killed_and_restarted() {
    let mut server = Server::ready();
    let project = server.attach(waiting_reviewer(Project::new("")));
    let runner = finish_review_without_server(&mut server, &project);
    server.start(&[]);

    Ran::of(runner).expect(0, "APPROVED");
    assert_eq!(project.script_runs(), ["reviewer"]);
    assert_eq!(event_types(&server.stream(&project)), undisturbed(""));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn after_a_long_outage_the_next_run_records_the_finished_attempt() {
    let mut server = Server::ready();
    let project = server.attach(waiting_reviewer(Project::new("")));
    let project = using(project, &format!("{}?reconnect_timeout=0", server.url()));
    Ran::of(finish_review_without_server(&mut server, &project)).expect_error(1, UNAVAILABLE);
    project.run("run").expect_error(1, UNAVAILABLE);
    server.start(&[]);

    project.run("run").expect(0, "APPROVED");
    assert_eq!(project.script_runs(), ["reviewer"]);
    assert_eq!(event_types(&server.stream(&project)), undisturbed(""));
    assert!(!project.state.join("pipeline-events").exists());
}

/// A proxy to the server that cuts the connection in place of passing on a message for which
/// `cuts` holds. Returns its URL, and the count of cuts.
fn cutting_proxy(server: &Server, cuts: impl Fn(&str) -> bool + Send + Sync + 'static) -> (String, Arc<AtomicUsize>) {
    let (listener, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.port);
    let url = server.url().replace(&format!(":{port}/"), &format!(":{}/", listener.local_addr().unwrap().port()));
    let (cuts, count) = (Arc::new(cuts), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&count);
    let relay = move |mut from: TcpStream, mut to: TcpStream| {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if cuts(&String::from_utf8_lossy(&buffer[..length])) {
                counter.fetch_add(1, Ordering::Relaxed);
                break;
            }
            let _ = to.write_all(&buffer[..length]);
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let upstream = TcpStream::connect(("127.0.0.1", port)).unwrap();
            for (from, to) in [(&client, &upstream), (&upstream, &client)] {
                let (relay, from, to) = (relay.clone(), from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || relay(from, to));
            }
        }
    });
    (url, count)
}

fn every_append_is_cut_once(cuts: impl Fn(&str) -> bool + Send + Sync + 'static) {
    let server = Server::ready();
    let (url, count) = cutting_proxy(&server, cuts);
    let project = using(server.attach(Project::new(ALWAYS_REJECTS)), &url);

    assert_eq!(project.run("run").expect(3, "CLOSED_WITH_TBR").spent(), (3, 2));
    assert_eq!(project.launches().len(), 5);
    assert_eq!(event_types(&server.stream(&project)), undisturbed(ALWAYS_REJECTS));
    assert_eq!(count.load(Ordering::Relaxed).to_string(), server.sql("select count(*) from review_budget.appends"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_connection_cut_just_after_each_commit_doubles_no_row() {
    // The server sends this tag once it has committed.
    every_append_is_cut_once(|message| message.contains("INSERT 0 1"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_connection_cut_just_before_each_commit_loses_no_row() {
    let seen = Mutex::new(HashSet::new());
    every_append_is_cut_once(move |message| {
        message.contains("insert into") && seen.lock().unwrap().insert(message.to_owned())
    });
}

#[test]
fn a_server_that_never_answers_is_an_error() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::new("");
    let url = format!("postgres://ci@{}/x?connect_timeout=1", silent.local_addr().unwrap());
    let ran = project.configure("project_name = 'shop'", "").run(&format!("run --store {url}"));

    assert_eq!(ran.text("/message"), format!("cannot use the store at {url}: it did not answer within 1s"));
    ran.expect_error(1, UNAVAILABLE);
    assert!(project.launches().is_empty() && !project.state.join("pipeline-events").exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn only_store_init_makes_the_schema_and_a_later_one_is_refused() {
    let server = Server::empty();
    let project = using(server.attach(Project::new("")), &server.url_as("owner"));
    let refused = project.run("run").expect_error(1, "REVIEW_STORE_SCHEMA_MISMATCH");
    assert!(refused.text("/hint").contains("store init"));

    let racers = [(); 4].map(|()| project.spawn("store init")).map(|racer| Ran::of(racer).expect(0, "OK"));
    assert_eq!(racers.iter().filter(|ran| ran.json["changed"] == true).count(), 1);
    project.run("run").expect(0, "APPROVED");

    server.sql("insert into review_budget.schema_versions values (2)");
    for command in ["status", "store init"] {
        let refused = project.run(command).expect_error(1, "REVIEW_STORE_SCHEMA_MISMATCH");
        assert_eq!(refused.text("/hint"), "upgrade review-budget");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_verifies_the_server_and_never_falls_back() {
    let mut server = Server::ready();
    let project = server.attach(Project::new(""));
    let folder = server.folder.path().to_owned();
    for name in ["server", "stranger"] {
        let request = format!(
            "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} -keyout data/{name}.key \
            -out data/{name}.crt -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
        );
        succeed(Command::new(program("openssl")).args(request.split_whitespace()).current_dir(&folder));
    }
    let url = server.url();
    let trusting = |name: &str| format!("{url}?sslrootcert={}/data/{name}.crt", folder.display());
    let refusal = |url: &str| project.run(&format!("run --store {url}")).expect_error(1, UNAVAILABLE).stdout;
    assert!(refusal(&trusting("server")).contains("does not support TLS"));

    server.kill();
    server.start(&["--ssl=on"]);
    assert!(refusal(&trusting("stranger")).contains("invalid peer certificate"));
    assert!(refusal(&trusting("server").replace("127.0.0.1", "localhost")).contains("not valid for name"));
    project.run(&format!("run --store {}", trusting("server"))).expect(0, "APPROVED");

    let as_system_root = folder.join("data/server.crt").display().to_string();
    let command = format!("status --store {url}?sslmode=require");
    project.run_with(&command, &[("SSL_CERT_FILE", &as_system_root)]).expect(0, "APPROVED");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_password_reaches_no_output_history_or_child() {
    let server = Server::ready();
    let scenario = format!(
        "[[rule]]\nrole = 'reviewer'\ndo = 'reject'\nshell = 'env >> ../seen'
        findings = [{{ severity = 'High', title = 'It logs {PASSWORD} and {ENCODED_PASSWORD}' }}]
        [[rule]]\ndo = 'quota'\nsay = 'Your credit balance is too low, {PASSWORD}'\n"
    );
    let mut project = server.attach(Project::new(&scenario));
    project.environment.push(("PGPASSWORD".to_owned(), "plum-in-the-environment".to_owned()));
    project.configure("verify = ['env >> ../seen']\nnotify = ['sh', '-c', 'env >> ../seen']", "");
    let spy = format!("env >> {}/seen", project.root.display());
    project.executable("app/.git/hooks/reference-transaction", &spy);
    project.executable("bin/claude", &spy);

    let held = project.run_plain(&format!("run --store {}", server.url()));
    assert!(held.stdout.contains("--store") && held.stdout.contains("[masked]"), "{held:?}");
    let wrong = project.run(&format!("status --store {}", server.url().replace("dusk", "dawn")));
    let mut texts = vec![format!("{held:?}{:?}", wrong.expect_error(1, UNAVAILABLE)), server.stream(&project)];
    for command in ["status", "doctor", "log", "log --attempt last", "report --output -", "store init"] {
        texts.push(format!("{:?}{:?}", project.run(command), project.run_plain(command)));
    }
    let seen = fs::read_to_string(project.root.join("seen")).unwrap();
    assert!(seen.contains("REVIEW_BUDGET_ROLE=reviewer") && seen.contains("GIT_OPTIONAL_LOCKS"));
    for text in texts.iter().chain([&seen]) {
        assert!(!text.contains("plum"), "{text}");
    }

    let bare = server.url().replace(&format!(":{ENCODED_PASSWORD}"), "");
    project.run_with(&format!("status --store {bare}"), &[("PGPASSWORD", PASSWORD)]).expect(0, "HELD");
}

/// A project that has spent a review on files, and the arguments that move it.
fn on_files(server: &Server) -> (Project, String) {
    let project = using(server.attach(Project::new(REJECTS_ONCE)), "files");
    project.run("open --plan 7");
    project.run(INITIAL).expect(9, "CHANGES_REQUESTED");
    (project, format!("store move --store {}", server.url()))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_moved_history_goes_on_in_the_database_and_the_files_refuse() {
    let server = Server::ready();
    let (project, moving) = on_files(&server);
    let before = contents(&project.state);
    assert_eq!(project.run(&format!("{moving} --dry-run")).expect(0, "OK").json["applied"], false);
    project.run_with(&moving, &[("REVIEW_BUDGET_ROLE", "host-agent")]).expect_error(1, "REVIEW_CALLER_REFUSED");
    assert_eq!((contents(&project.state), server.stream(&project).trim()), (before, ""));

    project.run(&moving).expect(0, "OK");
    assert_eq!(server.stream(&project), Files.stream(&project));
    for command in ["run --plan 7", "run --plan 8", "status --plan 7"] {
        project.run(command).expect_error(1, "REVIEW_STORE_MOVED");
    }
    let project = using(project, &server.url());
    assert_eq!(project.run("run --plan 7").expect(0, "APPROVED").spent(), (2, 1));
    assert_eq!(project.run(&moving).expect(0, "OK").json["applied"], false);
    project.configure("project_name = 'fork'", "").run(&moving).expect_error(1, "REVIEW_STORE_MOVED");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn dismissals_move_with_the_history_and_only_once() {
    let server = Server::ready();
    let (project, moving) = on_files(&server);
    project.run("dismiss F-1 --reason deliberate --plan 7").expect(0, "CLOSED_WITH_TBR");
    for _ in 0..2 {
        project.run(&moving).expect(0, "OK");
    }
    let project = using(project, &server.url());
    project.run("status --check --plan 7").expect(0, "CLOSED_WITH_TBR");
    assert_eq!(project.run("dismiss --list").json["dismissals"].as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_move_that_broke_off_leaves_the_files_closed_and_can_be_finished() {
    let server = Server::ready();
    let (project, moving) = on_files(&server);
    server.sql("revoke insert on review_budget.appends from runner");
    project.run(&moving).expect_error(1, UNAVAILABLE);
    project.run("run --plan 7").expect_error(1, "REVIEW_STORE_MOVED");

    server.sql("grant insert on review_budget.appends to runner");
    project.run(&moving).expect(0, "OK");
    assert_eq!(server.stream(&project), Files.stream(&project));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_move_is_refused_over_another_history_or_with_a_torn_row() {
    let server = Server::ready();
    let (project, moving) = on_files(&server);
    let stream = Files.stream(&project);
    Files.overwrite(&project, &format!("{stream}{{\"timest"));
    project.run(&moving).expect_error(1, "REVIEW_HISTORY_INVALID");
    Files.overwrite(&project, &stream);

    let [other] = fleet(&server, "");
    other.run("open --plan 7");
    project.run(&moving).expect_error(1, "REVIEW_STORE_CONFLICT");
    project.run("run --plan 7").expect(0, "APPROVED");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn damage_moves_with_its_plan() {
    let server = Server::ready();
    let (project, moving) = on_files(&server);
    fs::remove_file(project.stream()).unwrap();
    project.run(&moving).expect(0, "OK");

    let [other] = fleet(&server, "");
    other.run("run --plan 7").expect_error(1, "REVIEW_HISTORY_INVALID");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_plan_of_pidexs_is_taken_over_before_it_moves() {
    let server = Server::ready();
    let project = server.attach(Project::new(""));
    let opening = serde_json::json!({
        "timestamp": "2026-08-01T10:15:00Z", "event_type": "pipeline_started",
        "project_path": project.app, "pipeline_id": "old", "plan_key": "plan-007",
    });
    let folder = project.state.join("pipeline-events/app");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("plan-007.current"), "old").unwrap();
    fs::write(folder.join("old.jsonl"), format!("{opening}\n")).unwrap();

    project.run("store move").expect(0, "OK");
    assert_eq!(Files.count(&project, "pipeline_started"), 2, "PIDEX refuses a plan with two openings");
    assert_eq!(project.run(INITIAL).expect(0, "APPROVED").text("/pipeline_id"), "old");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_machines_work_off_one_queue_and_review_no_branch_twice() {
    let scenario = "[[rule]]\nplan = 'story-0'\ndo = 'ramble'\n[[rule]]\nplan = 'story-1'\ndo = 'ramble'\n\
                    [[rule]]\nstep = 'initial'\ndo = 'reject'\ndelay = '1s'\n[[rule]]\nrole = 'corrector'\nwrite.'fixed.py' = 'x'";
    let server = Server::ready();
    let machines: [_; 2] = fleet(&server, scenario);
    machines[0].git("switch -q main");
    (0..10).for_each(|number| machines[0].add_branch(&format!("story-{number}")));
    machines[1].git(&format!("fetch -q {} refs/heads/story-*:refs/heads/story-*", machines[0].app.display()));
    for machine in &machines {
        machine.configure("verify = ['true']", "max_tokens = 5000\non_timeout = 'salvage-if-done'");
    }
    let queues = [
        machines[0].spawn("queue story-0 story-* --jobs 2 --done"),
        machines[1].spawn("queue story-1 story-* --jobs 2 --done"),
    ];
    for ran in queues.map(Ran::of) {
        assert!(!ran.of_plans("status").contains(&"ERROR"), "{}", ran.stdout);
    }
    machines.iter().for_each(|machine| drop(machine.run("queue story-* --done")));

    let plans =
        machines.each_ref().map(|it| it.launches().iter().map(|run| run["plan"].to_string()).collect::<HashSet<_>>());
    assert!(plans.iter().all(|own| !own.is_empty()) && plans[0].is_disjoint(&plans[1]), "{plans:?}");
    assert_eq!(machines.iter().map(|machine| machine.launches().len()).sum::<usize>(), 2 + 8 * 3);
    for machine in &machines {
        let owed: HashSet<_> = machine.findings().iter().map(|entry| entry["id"].to_string()).collect();
        assert_eq!((owed.len(), machine.worktrees()), (2, Vec::new()));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_queue_does_not_go_on_without_another_machines_corrections() {
    let server = Server::ready();
    let [first, second] = fleet(&server, REJECTS_ONCE);
    for machine in [&first, &second] {
        machine.git("switch -q main");
    }
    let cost =
        first.run("queue feature --max-cost 0.000001").expect(9, "OPEN").json["totals"]["cost_usd"].as_f64().unwrap();
    assert_eq!(
        first.run(&format!("queue feature --max-cost {}", cost / 2.0)).json["plans"][0]["gates"][0]["next"],
        "review1"
    );
    assert!(second.run("queue feature").expect(9, "OPEN").of_plans("skipped")[0].contains("another machine"));

    second.git(&format!("fetch -q {} feature:feature", first.app.display()));
    second.run("queue feature").expect(0, "APPROVED");
    assert_eq!(second.steps(), ["review1"]);
}

/// The store has an asynchronous runtime of its own, which must not meet the server's.
#[test]
#[ignore = "needs PostgreSQL"]
fn the_mcp_server_spends_the_shared_budget() {
    let server = Server::ready();
    let project = server.attach(Project::new(ALWAYS_REJECTS));
    Client::of(&project).review("CHANGES_REQUESTED");
    assert!(server.stream(&project).contains("A scripted defect"));
}
