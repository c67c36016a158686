//! The top-level help, which lists the commands by who needs them.

use clap::builder::StyledStr;
use clap::{Command, CommandFactory};

use crate::args::Cli;

/// Every command that is not hidden belongs in one of these. They are listed in this order.
const GROUPS: [(&str, &[&str]); 3] = [
    (
        "Daily commands",
        &[
            "init", "run", "queue", "status", "findings", "dismiss", "diff", "undo", "fix", "resume", "log", "report",
            "hook", "mcp", "doctor", "demo",
        ],
    ),
    ("Orchestrator commands", &["open", "dispatch", "exec", "classify", "agent"]),
    ("Operator commands", &["verify", "recover", "restore", "unlock", "store", "generate"]),
];

/// The parser, with that help. Clap itself has only one heading for commands.
pub fn parser() -> Command {
    let parser = Cli::command();
    let header = *parser.get_styles().get_header();
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (heading, names) in GROUPS {
        template += &format!("\n{header}{heading}:{header:#}\n{}", listing(&parser, names).ansi());
    }
    template += &format!("\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    parser.help_template(template)
}

/// Clap lays each group out, so that it is wrapped and styled as the rest is.
fn listing(parser: &Command, names: &[&str]) -> StyledStr {
    let width = GROUPS.iter().flat_map(|(_, names)| *names).map(|name| name.len()).max().unwrap_or_default();
    let rows = names.iter().filter_map(|name| {
        let about = parser.find_subcommand(name)?.get_about()?.clone();
        Some(Command::new(format!("{name:width$}")).about(about))
    });
    let group = Command::new("").disable_help_subcommand(true).max_term_width(100).subcommands(rows);
    group.help_template("{subcommands}").render_help()
}
