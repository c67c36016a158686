//! Times review-budget beside PIDEX or a yardstick, and prints a Markdown table.

mod commands;
mod decisions;
mod history;
mod library;
mod measure;
mod peer;
mod queue;
mod reviews;
mod site;
mod table;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};

use self::history::History;
use self::peer::Pidex;

#[derive(Parser)]
struct Args {
    /// The absolute path of a PIDEX checkout, to measure in the same run
    pidex: Option<PathBuf>,
    /// The script that drives PIDEX [default: $REFERENCE_DATA/pidex/measure.mjs]
    #[arg(long, value_name = "FILE")]
    driver: Option<PathBuf>,
    /// The absolute path of a clone with history, to take real changes from; may be repeated
    #[arg(long, value_name = "DIR")]
    repository: Vec<PathBuf>,
    /// The absolute path of an earlier build, which reviews the same changes
    #[arg(long, value_name = "FILE")]
    earlier: Option<PathBuf>,
    /// Measure only these [default: all]
    #[arg(long, value_name = "WORK", value_delimiter = ',')]
    only: Vec<Work>,
    /// Use tiny sizes, which show that the benchmark works and nothing else
    #[arg(long)]
    quick: bool,
    /// Cargo passes this.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
    /// Be one of the contending processes: a site's folder, and a plan.
    #[arg(long, hide = true, num_args = 2)]
    contender: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Work {
    Status,
    Cycle,
    Crowd,
    Contention,
    Classify,
    Dispatch,
    Hook,
    Lanes,
    Growth,
    Decisions,
    Scale,
    Prompts,
    Parts,
    Clean,
    Queue,
    Overview,
}

pub struct Bench {
    pub pidex: Option<Pidex>,
    pub histories: Vec<History>,
    pub earlier: Option<PathBuf>,
    is_quick: bool,
}

impl Bench {
    /// A size or a count, cut down for a quick check.
    pub fn scaled(&self, full: usize) -> usize {
        if self.is_quick { full.div_ceil(100) } else { full }
    }

    pub fn period(&self) -> Duration {
        Duration::from_secs(self.scaled(3) as u64)
    }
}

fn main() {
    let args = Args::parse();
    if let [folder, plan] = &args.contender[..] {
        return library::contend(folder.as_ref(), plan);
    }
    let bench = Bench {
        pidex: args.pidex.map(|checkout| Pidex::new(checkout, args.driver)),
        histories: args.repository.into_iter().map(History::of).collect(),
        earlier: args.earlier,
        is_quick: args.quick,
    };
    table::begin();
    for work in if args.only.is_empty() { Work::value_variants() } else { &args.only } {
        match work {
            Work::Status => commands::status(&bench),
            Work::Cycle => library::cycle(&bench),
            Work::Crowd => library::crowd(&bench),
            Work::Contention => library::contention(&bench),
            Work::Classify => commands::classify(&bench),
            Work::Dispatch => commands::dispatch(&bench),
            Work::Hook => commands::hook(&bench),
            Work::Lanes => commands::lanes(&bench),
            Work::Growth => commands::growth(&bench),
            Work::Decisions => decisions::compare(&bench),
            Work::Scale => commands::scale(&bench),
            Work::Prompts => reviews::prompts(&bench),
            Work::Parts => reviews::parts(&bench),
            Work::Clean => reviews::clean(&bench),
            Work::Queue => queue::night(&bench),
            Work::Overview => queue::morning(&bench),
        }
    }
    if args.quick {
        println!("\nThese sizes are tiny, so no figure or verdict above means anything.");
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let profile = if cfg!(debug_assertions) { "debug" } else { "release" };
    println!("\nMedians, from a {profile} build on {cores} cores, with files in {}.", std::env::temp_dir().display());
}
