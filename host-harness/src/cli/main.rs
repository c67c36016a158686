//! The `review-budget` command. It parses arguments and prints; the library does the rest.

mod args;
mod backlog;
mod corrections;
mod demo;
mod dismiss;
mod doctor;
mod export;
mod forecast;
mod generate;
mod global;
mod help;
mod hook;
mod init;
mod install;
mod log;
mod mcp;
mod next_steps;
mod operate;
mod overview;
mod plans;
mod problem;
mod progress;
mod queue;
mod report;
mod store;
mod summary;
mod terminal;
mod wording;

use std::io;
use std::process::ExitCode;
use std::sync::Arc;

use clap::error::ErrorKind;
use clap::{FromArgMatches, Parser};
use review_budget::{Harness, Options};
use signal_hook::consts::{SIGINT, SIGTERM};

use self::args::{Cli, Command, HookAction};
use self::global::Global;
use self::problem::Problem;

/// An exit code, or why there is none.
type Done = Result<u8, Problem>;

fn main() -> ExitCode {
    // `console` would let CLICOLOR_FORCE win.
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        console::set_colors_enabled(false);
        console::set_colors_enabled_stderr(false);
    }
    let wants_json = || std::env::args_os().any(|argument| argument == "--json");
    let (json, done) = match parse() {
        Ok(Cli { global, command }) => (global.json, perform(&global, command)),
        // This is help too, and its mention of `postgres://` is no address.
        Err(help) if help.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => help.exit(),
        // The parser would quote the argument, password and all.
        Err(error)
            if error.use_stderr()
                && ["postgres://", "postgresql://"].iter().any(|url| error.to_string().contains(url)) =>
        {
            (
                wants_json(),
                Err(Problem::usage(
                    "a database's address is not expected there",
                    "set REVIEW_BUDGET_STORE, or pass it after --store",
                )),
            )
        }
        Err(error) if error.use_stderr() && wants_json() => (true, Err(Problem::from_arguments(&error))),
        Err(help) if !help.use_stderr() => {
            terminal::check_output(help.print());
            (false, Ok(0))
        }
        Err(error) => error.exit(),
    };
    let exit = done.unwrap_or_else(|problem| problem.print(json));
    ExitCode::from(
        terminal::output_fault().map_or(exit, |fault| Problem::io("write", "the output", fault).print(false)),
    )
}

/// With no arguments at all, the user is asking what there is.
fn parse() -> Result<Cli, clap::Error> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if arguments.len() == 1 {
        arguments.push("-h".into());
    }
    // Laying out the help takes longer than parsing, so it waits until there is something to show.
    Cli::try_parse_from(&arguments).or_else(|_| Cli::from_arg_matches(&help::parser().try_get_matches_from(arguments)?))
}

fn perform(global: &Global, command: Command) -> Done {
    if global.verbose {
        let log = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(io::stderr);
        log.with_timer(tracing_subscriber::fmt::time::uptime()).with_level(false).init();
    }
    match command {
        Command::Run(run) => plans::run(global, run),
        Command::Demo { keep } => demo::run(global, keep),
        Command::Queue(order) => queue::run(global, order),
        Command::Status { all: true, since, .. } => overview::print(global, since),
        Command::Status { target, check, .. } => plans::status(global, &target, check),
        Command::Resume(resume) => plans::resume(global, resume),
        Command::Findings(findings) => backlog::findings(global, &findings),
        Command::Dismiss(dismiss) => dismiss::perform(global, &dismiss),
        Command::Fix { ids, plan, agents } => backlog::fix(global, plan.as_deref(), &ids, agents),
        Command::Diff(corrections) => corrections::diff(global, &corrections),
        Command::Undo { corrections, redo } => corrections::undo(global, &corrections, redo),
        Command::Log(log) => log::print(global, &log),
        Command::Report { plan, since, output } => report::write(global, plan.as_deref(), since, output),
        Command::Hook { action: None } => Ok(hook::answer(global)),
        Command::Hook { action: Some(HookAction::Install(place)) } => install::add(global, &place),
        Command::Hook { action: Some(HookAction::Uninstall(place)) } => install::remove(global, &place),
        Command::Mcp => Ok(mcp::serve(global)),
        Command::Open(open) => plans::open(global, open),
        Command::Dispatch(dispatch) => plans::dispatch(global, dispatch),
        Command::Exec(exec) => plans::exec(global, exec),
        Command::Classify(classify) => plans::classify(global, &classify),
        Command::Verify { plan } => operate::verify(global, plan.as_deref()),
        Command::Recover(repair) => operate::repair(global, &repair, Harness::recover),
        Command::Unlock(repair) => operate::repair(global, &repair, Harness::unlock),
        Command::Restore(repair) => operate::repair(global, &repair, Harness::restore),
        Command::Store { action } => store::manage(global, action),
        Command::Init { force } => init::write(global, force),
        Command::Doctor => doctor::examine(global),
        Command::Agent { scenario, format, log } => {
            let log = log.unwrap_or_else(|| scenario.with_extension("log"));
            Ok(review_budget::kit::play(&global.path(&scenario), format, &global.path(&log))?)
        }
        Command::Generate { what } => {
            generate::print(what).map(|()| 0).map_err(|error| Problem::io("write", "the output", error))
        }
        Command::Supervise { attempts } => Ok(review_budget::supervise(&attempts).map(|()| 0)?),
    }
}

/// For commands that launch: the first signal stops the agents in good order, and a second ends
/// this process at once, which their supervisors notice. SIGHUP is left alone, for `nohup`.
fn interruptible(options: Options) -> Result<Harness, Problem> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 130, Arc::clone(&options.interrupt))
            .and_then(|_| signal_hook::flag::register(signal, Arc::clone(&options.interrupt)))
            .map_err(|error| Problem::io("handle", "signals", error))?;
    }
    Ok(Harness::new(options)?)
}
