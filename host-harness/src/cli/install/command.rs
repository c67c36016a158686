//! The hook's command line: writing it, and knowing it again.

use std::path::Path;
use std::{env, fs};

use crate::global::{Global, own_path};
use crate::terminal::quoted;

const NAME: &str = "review-budget";
/// The npm package's launcher gives its own path in this.
const LAUNCHER_VARIABLE: &str = "REVIEW_BUDGET_LAUNCHER";

pub fn line(global: &Global) -> String {
    // The bare name suits a file that is shared, and survives an upgrade.
    let mut words = vec![if is_on_path() { NAME.to_owned() } else { quoted(own_path()) }];
    for (flag, path) in [("--config", &global.config), ("--state-dir", &global.state_dir)] {
        words.extend(
            path.iter()
                .flat_map(|path| std::path::absolute(global.path(path)))
                .map(|path| format!("{flag} {}", quoted(path))),
        );
    }
    words.extend(global.budget_options());
    format!("{} hook", words.join(" "))
}

/// Whether the bare name starts this program, also after this command has ended.
fn is_on_path() -> bool {
    let Ok(found) = which::which(NAME) else { return false };
    // `npx` and `npm run` put that folder on the PATH for one command.
    let lasts = !found.ends_with(Path::new("node_modules/.bin").join(NAME));
    let launcher = env::var_os(LAUNCHER_VARIABLE).and_then(|path| fs::canonicalize(path).ok());
    lasts && found.canonicalize().is_ok_and(|found| found == own_path() || Some(found) == launcher)
}

/// Whether it runs the hook, perhaps inside a command of the user's own.
pub fn runs_hook(line: &str) -> bool {
    let words = shlex::split(line).unwrap_or_default();
    words.last().is_some_and(|last| last == "hook") && words.iter().any(|word| is_our_program(word))
}

/// The program of a line that has the form which we write, and so holds nothing of the user's.
pub fn program(line: &str) -> Option<String> {
    let words = shlex::split(line)?;
    let [program, options @ .., last] = &words[..] else { return None };
    let are_options = options.chunks(2).all(|pair| pair.len() == 2 && pair[0].starts_with("--"));
    (is_our_program(program) && are_options && last == "hook").then(|| program.clone())
}

fn is_our_program(word: &str) -> bool {
    let path = Path::new(word);
    path.ends_with(NAME) || path == own_path()
}
