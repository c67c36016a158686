//! Reserving and completing one review through the library, outside git as PIDEX's cycle is.

use std::fs::{self, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use review_budget::wit::{Caller, Channel, Context, Dispatch, Exit, Gate, Goal, Status, Step};
use review_budget::{Harness, Next, Options};

use crate::Bench;
use crate::measure::{elapsed_ms, fsyncs_ms, median};
use crate::site::{APPROVAL, Site};
use crate::table::Goal::{Faster, Within};
use crate::table::{self, Row};

/// Before the launch, after it, and for the verdict.
const FSYNCS_PER_CYCLE: usize = 3;
const PROCESSES: usize = 8;
/// Past the numbers of the other plans.
const TIMED_PLAN: &str = "plan-999999";

/// An open plan that is put back after each review, so that every cycle does the same work.
struct Cycler {
    harness: Harness,
    plan: String,
    /// The stream, the pointer and the head, as they were once the plan was open.
    files: [(PathBuf, Vec<u8>); 3],
}

impl Cycler {
    fn open(folder: &Path, plan: &str) -> Self {
        let state = folder.join("state");
        let context = Context { argument: Some(format!("run-{plan}")), running_pi: None, pidex: None };
        let (folder, state_folder) = (folder.join("app"), Some(state.clone()));
        let options = Options { folder, state_folder, caller: Caller::Person, context, ..Options::from_env() };
        let harness = Harness::new(options).unwrap();
        harness.pursue(Some(plan), Goal::Open, &mut |_| {}).unwrap();

        let key = fs::read_dir(state.join("heads")).unwrap().next().unwrap().unwrap().file_name();
        let (events, heads) = (state.join("pipeline-events").join(&key), state.join("heads").join(&key));
        let paths =
            [events.join(format!("run-{plan}.jsonl")), events.join(format!("{plan}.current")), heads.join(plan)];
        let files = paths.map(|path| (path.clone(), fs::read(path).unwrap()));
        Self { harness, plan: plan.to_owned(), files }
    }

    fn approve(&self) -> review_budget::Result<()> {
        let Next::Launch(reservation) =
            self.harness.reserve(&self.plan, Dispatch::new(Gate::CodeReview, Step::Initial))?
        else {
            panic!("the review was not due");
        };
        let child = reservation.accept()?;
        child.transcript().feed(Channel::Stdout, APPROVAL.as_bytes())?;
        let next = child.complete(Exit { code: Some(0), signal: None, stop: None, elapsed_ms: 0 })?;
        assert!(matches!(next, Next::Finished(outcome) if outcome.status == Status::Approved));
        Ok(())
    }

    fn rewind(&self) {
        let [stream, _, head] = &self.files;
        for (path, bytes) in [stream, head] {
            let mut file = OpenOptions::new().write(true).open(path).unwrap();
            file.write_all(bytes).and_then(|()| file.set_len(bytes.len() as u64)).unwrap();
        }
    }
}

/// As with PIDEX, one approved plan is real, and the others are renumbered copies of it.
fn among_our_plans(count: usize) -> Site {
    const MODEL: &str = "plan-100000";
    let site = Site::outside_git();
    let model = Cycler::open(site.folder(), MODEL);
    model.approve().unwrap();
    for (path, _) in &model.files {
        let (name, text) = (path.file_name().unwrap().to_string_lossy(), fs::read_to_string(path).unwrap());
        for plan in (1..count).map(|number| format!("plan-{}", 100_000 + number)) {
            fs::write(path.with_file_name(name.replace(MODEL, &plan)), text.replace(MODEL, &plan)).unwrap();
        }
    }
    site
}

fn cycle_ms(site: &Site, runs: usize) -> f64 {
    let cycler = Cycler::open(site.folder(), TIMED_PLAN);
    // The files just written would otherwise be flushed during our fsyncs.
    rustix::fs::sync();
    thread::sleep(Duration::from_millis(50));
    median(runs, |_| {
        cycler.rewind();
        elapsed_ms(|| cycler.approve().unwrap())
    })
}

pub fn cycle(bench: &Bench) {
    let runs = bench.scaled(200);
    let ours = cycle_ms(&among_our_plans(1), runs);
    let pidex = bench.pidex.as_ref().map(|pidex| pidex.cycle_ms(1, runs));
    table::times("reserve + complete, 1 other plan", ours, ("PIDEX", pidex), Faster(2.0));
    let floor = (&*format!("{FSYNCS_PER_CYCLE} bare fsyncs"), Some(fsyncs_ms(FSYNCS_PER_CYCLE)));
    table::times("the same (either goal will do)", ours, floor, Within(1.5));
}

pub fn crowd(bench: &Bench) {
    let (plans, runs) = (bench.scaled(1000), bench.scaled(100));
    let peer = ("PIDEX", bench.pidex.as_ref().map(|pidex| pidex.cycle_ms(plans, bench.scaled(30))));
    let rows = |whose: &str, goal: table::Goal, site_with: &dyn Fn(usize) -> Site| {
        let [few, many] = [plans, 10 * plans].map(|count| cycle_ms(&site_with(count), runs));
        let work = |count: usize| format!("reserve + complete, {count} other plans {whose}");
        table::times(&work(plans), few, peer, Faster(10.0));
        table::times(&work(10 * plans), many, (&format!("{plans} plans"), Some(few)), goal);
    };
    rows("of ours", Within(2.0), &among_our_plans);
    if let Some(pidex) = &bench.pidex {
        rows("that PIDEX wrote", table::Goal::None, &|count| {
            let site = Site::outside_git();
            pidex.prepare(site.folder(), count);
            site
        });
    }
}

pub fn contention(bench: &Bench) {
    let (site, seconds) = (Site::outside_git(), bench.period().as_secs());
    let start = |number: usize| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg("--contender").arg(site.folder()).arg(format!("plan-00{number}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        lines.next().expect("it gets ready").unwrap();
        (child, lines)
    };
    let mut contenders: Vec<_> = (1..=PROCESSES).map(start).collect();
    let (mut cycles, mut refusals) = (0, 0);
    let took_ms = elapsed_ms(|| {
        contenders.iter().for_each(|(child, _)| writeln!(child.stdin.as_ref().unwrap(), "{seconds}").unwrap());
        for (child, lines) in &mut contenders {
            let counts: (u32, u32) = serde_json::from_str(&lines.next().expect("it reports").unwrap()).unwrap();
            (cycles, refusals) = (cycles + counts.0, refusals + counts.1);
            assert!(child.wait().unwrap().success());
        }
    });

    let peer =
        bench.pidex.as_ref().map(|pidex| pidex.measure(&format!("contend --procs {PROCESSES} --seconds {seconds}")));
    let other = ("PIDEX", peer.as_ref().and_then(|peer| peer["cyclesPerSecond"].as_f64()));
    let (work, ours) = (&format!("{PROCESSES} processes on different plans"), f64::from(cycles) * 1000.0 / took_ms);
    Row { work, unit: "cycles/s", ours, other, goal: Faster(4.0) }.print();
    let theirs =
        peer.as_ref().and_then(|peer| peer["refusals"].as_object()).map_or("not measured".to_owned(), |by_code| {
            by_code.values().filter_map(|count| count.as_u64()).sum::<u64>().to_string()
        });
    table::line([
        "their refusals",
        &refusals.to_string(),
        &format!("PIDEX: {theirs}"),
        "",
        "0",
        table::verdict(refusals == 0),
    ]);
}

/// Says that it is ready, reads for how many seconds to cycle, and prints its cycles and refusals.
pub fn contend(folder: &Path, plan: &str) {
    let cycler = Cycler::open(folder, plan);
    println!("ready");
    let seconds = io::stdin().lines().next().unwrap().unwrap().parse().unwrap();
    let until = Instant::now() + Duration::from_secs(seconds);
    let (mut cycles, mut refusals) = (0, 0);
    while Instant::now() < until {
        *(if cycler.approve().is_ok() { &mut cycles } else { &mut refusals }) += 1;
        cycler.rewind();
    }
    println!("[{cycles}, {refusals}]");
}
