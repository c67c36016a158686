//! A scratch project, with its own state, home and scripted agents.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::measure::exits;

pub const APPROVAL: &str = "<!-- ROUTING\nverdict: APPROVED\n-->\n";

pub struct Site(TempDir);

impl Site {
    pub fn outside_git() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::create_dir(site.project()).unwrap();
        site
    }

    /// A repository of this many files, on a branch where some of them are edited.
    pub fn repository(files: usize, edited: usize) -> Self {
        let site = Self::outside_git();
        let write = |number: usize, lines: usize| {
            let text = format!("pub const VALUE: usize = {};\n", number % 100).repeat(lines);
            site.write(&format!("app/src/{}/{number}.rs", number / 100), &text);
        };
        (0..files).for_each(|number| write(number, 10));
        // Git reads a file again for as long as it is no older than the index.
        thread::sleep(Duration::from_millis(1100));
        for arguments in
            ["init --initial-branch=main", "add .", "commit --quiet --message=Start", "switch --create work"]
        {
            exits(&mut site.git(arguments), 0);
        }
        (0..edited).for_each(|number| write(number, 60));
        site.configure(APPROVAL, "", "");
        site
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    fn project(&self) -> PathBuf {
        self.folder().join("app")
    }

    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.folder().join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)).unwrap();
        path
    }

    /// Each reviewer runs `first`, and then gives this reply. `gate` holds more of the gate's settings.
    pub fn configure(&self, reply: &str, first: &str, gate: &str) {
        self.write("reply", reply);
        self.write("reviewer", &format!("{first}\ncat >/dev/null\ncat ../reply\n"));
        let done = APPROVAL.replace("APPROVED", "COMPLETE");
        self.write("corrector", &format!("cat >/dev/null\necho // >>src/0/0.rs\necho '{done}'\n"));
        let providers = [("one", "reviewer"), ("two", "reviewer"), ("three", "reviewer"), ("fixer", "corrector")]
            .map(|(name, script)| format!("provider.{name}.command = ['sh', '../{script}']\n"));
        let gate = format!("[gate.code-review]\nreviewer = 'one'\ncorrector = 'fixer'\n{gate}");
        self.write("app/.review-budget.toml", &(providers.concat() + &gate));
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(self.project()).env_clear();
        command.env("PATH", env::var_os("PATH").unwrap_or_default()).env("HOME", self.folder());
        command.env("REVIEW_BUDGET_STATE_DIR", self.folder().join("state"));
        command
    }

    pub fn cli(&self, arguments: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_review-budget"), arguments)
    }

    pub fn git(&self, arguments: &str) -> Command {
        self.command("git", &format!("-c user.name=Bench -c user.email=bench@example.invalid -c gc.auto=0 {arguments}"))
    }

    /// With our binary first on the `PATH`.
    pub fn node(&self, script: &Path) -> Command {
        let own = Path::new(env!("CARGO_BIN_EXE_review-budget")).with_file_name("");
        let mut command = self.command("node", "--no-warnings");
        command.arg(script).env("PATH", format!("{}:{}", own.display(), env::var("PATH").unwrap_or_default()));
        command
    }

    /// The reviewer, with no harness around it.
    pub fn reviewer(&self) -> Command {
        self.command("sh", "../reviewer")
    }
}
