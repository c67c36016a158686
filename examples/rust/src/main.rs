//! A host that keeps its history in plain files. Usage: `example-host COMPONENT STATE_FOLDER AGENT...`

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{env, path::Path, thread};

use exports::review_budget::policy::actions::{Action, EndedJob, Job, LaunchFailure, Reply};
use exports::review_budget::policy::lifecycle::Provenance;
use exports::review_budget::policy::output::{Channel, Exit};
use exports::review_budget::policy::requests::*;
use exports::review_budget::policy::types::{Ending, Head, Moment};
use wasmtime::component::{Component, Linker};
use wasmtime::error::Context as _;
use wasmtime::{Engine, Result, Store, bail};

wasmtime::component::bindgen!({ path: "../../wit", world: "policy" });

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().collect();
    let [_, component, state, agent @ ..] = &arguments[..] else { bail!("expected COMPONENT STATE_FOLDER AGENT...") };
    let (engine, state) = (Engine::default(), Path::new(state));
    let store = &mut Store::new(&engine, ());
    let policy = Policy::instantiate(&mut *store, &Component::from_file(&engine, component)?, &Linker::new(&engine))?;

    fs::create_dir_all(state)?;
    let mut stream = File::options().read(true).append(true).create(true).open(state.join("rows.jsonl"))?;
    stream.try_lock().context("another host is writing this history")?;
    let mut rows = Vec::new();
    stream.read_to_end(&mut rows)?;

    let plans = policy.review_budget_policy_lifecycle().plan();
    let plan = plans.call_constructor(&mut *store, "example", "plan-001")?;
    for chunk in rows.chunks(1 << 20) {
        plans.call_read(&mut *store, plan, chunk)??;
    }
    plans.call_seal(&mut *store, plan, &provenance(state, !rows.is_empty()))??;
    plans.call_begin(&mut *store, plan, &goal(), &request(agent)?)??;

    let (mut reply, mut prepared, mut running) = (Reply::Done, None, None);
    loop {
        let turn = plans.call_next(&mut *store, plan, &reply, now()?)??;
        if let Some(append) = turn.append {
            save(&state.join("pipeline-id"), &append.pipeline_id)?;
            stream.write_all(append.rows.as_bytes())?;
            stream.sync_data()?;
            save(&state.join("head"), &format!("{} {}", append.head.rows, append.head.hash))?;
        }
        turn.events.iter().for_each(|event| println!("{}", event.summary));
        reply = Reply::Done;
        match turn.action {
            Action::Proceed => {}
            Action::Prepare(job) => prepared = Some(job),
            Action::Start(_) => match start(prepared.as_ref().context("no job is prepared")?, state) {
                Ok(child) => running = prepared.take().zip(Some(child)),
                Err(error) => reply = Reply::LaunchFailed(LaunchFailure { reason: error.to_string(), may_pass: false }),
            },
            Action::Wait(until) => match running.take() {
                Some((job, child)) => {
                    let ending = watch(&policy, store, &job, child, state)?;
                    reply = Reply::Ended(EndedJob { token: job.token, ending });
                }
                None => thread::sleep(Duration::from_millis(until.unwrap_or(0).saturating_sub(now()?.unix_ms))),
            },
            // This host keeps no evidence of how an earlier session's job ended.
            Action::Inspect(_) => reply = Reply::Unknown,
            Action::Archive(items) => {
                for item in items {
                    item.details.map(|details| save(&state.join(item.id + ".json"), &details)).transpose()?;
                    save(&state.join(item.file_name), &item.text)?;
                }
            }
            Action::Finish(outcome) => break println!("{:?}", outcome?.status),
            _ => reply = Reply::Failed("this host has no workspace".into()),
        }
    }
    Ok(())
}

#[rustfmt::skip]
fn goal() -> Goal {
    Goal::Run(Run {
        gates: vec![], correction: Correction::Agent, succession: Succession::Never, done: false,
        occasion: None, task: None, words: None, last_message: None, own_commits: vec![],
        reviewer: None, corrector: None, commit_fixes: false,
    })
}

fn request(agent: &[String]) -> Result<Request> {
    let mut seed = vec![0; 16];
    getrandom::fill(&mut seed).map_err(wasmtime::Error::msg)?;
    let setting = |key: [&str; 3], value| Setting { key: key.map(String::from).into(), value };
    let configured = vec![
        setting(["provider", "agent", "command"], SettingValue::Texts(agent.into())),
        setting(["gate", "code-review", "reviewer"], SettingValue::Text("agent".into())),
    ];
    let settings = Settings {
        configured,
        installed: vec![],
        spec: None,
        base: None,
        follows: None,
        selection: None,
        workspace: None,
    };
    let context = Context { argument: None, running_pi: None, pidex: None };
    Ok(Request { settings, caller: Caller::Person, context, branch: None, seed, environment: env::vars().collect() })
}

fn provenance(state: &Path, has_rows: bool) -> Provenance {
    let saved = |name| fs::read_to_string(state.join(name)).ok();
    let parse = |(rows, hash): (&str, &str)| Some(Head { rows: rows.parse().ok()?, hash: hash.into() });
    let head = saved("head").and_then(|text| parse(text.split_once(' ')?));
    let pipeline_id = saved("pipeline-id").filter(|_| has_rows);
    Provenance { pipeline_id, head, witnesses: vec![], split: vec![], fault: None }
}

fn save(path: &Path, text: &str) -> std::io::Result<()> {
    let draft = path.with_extension("draft");
    fs::write(&draft, text)?;
    File::open(&draft)?.sync_all()?;
    fs::rename(draft, path)?;
    File::open(path.with_file_name("."))?.sync_all()
}

fn start(job: &Job, state: &Path) -> std::io::Result<Child> {
    fs::write(state.join("stdin"), &job.prompt)?;
    let mut command = Command::new(&job.command[0]);
    command.args(&job.command[1..]).envs(job.environment.clone()).stdin(File::open(state.join("stdin"))?);
    command.stdout(File::create(state.join("stdout"))?).stderr(File::create(state.join("stderr"))?).spawn()
}

/// Feeds the output to a transcript, which says when to stop the job and how it ended.
fn watch(policy: &Policy, store: &mut Store<()>, job: &Job, mut child: Child, state: &Path) -> Result<Ending> {
    let transcripts = policy.review_budget_policy_output().transcript();
    let environment: Vec<_> = env::vars().collect();
    let transcript =
        transcripts.call_constructor(&mut *store, &job.format, job.limits, job.fixed_model, &environment)?;
    let mut spools =
        [(Channel::Stdout, File::open(state.join("stdout"))?), (Channel::Stderr, File::open(state.join("stderr"))?)];
    let (started, mut stop, mut chunk) = (Instant::now(), None, vec![0; 1 << 16]);
    loop {
        let (status, elapsed_ms) = (child.try_wait()?, started.elapsed().as_millis() as u64);
        for (channel, spool) in &mut spools {
            while let length @ 1.. = spool.read(&mut chunk)? {
                transcripts.call_feed(&mut *store, transcript, *channel, &chunk[..length])?;
            }
        }
        if let Some(status) = status {
            let exit = Exit { code: status.code(), signal: status.signal(), stop, elapsed_ms };
            return transcripts.call_finish(store, transcript, exit, now()?);
        }
        stop = stop.or(transcripts.call_watch(&mut *store, transcript, elapsed_ms)?.stop);
        if stop.is_some() {
            child.kill()?;
        }
        thread::sleep(Duration::from_millis(50));
    }
}

fn now() -> Result<Moment> {
    Ok(Moment { unix_ms: UNIX_EPOCH.elapsed()?.as_millis() as u64, utc_offset_seconds: 0 })
}
