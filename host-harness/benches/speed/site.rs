//! A scratch project, with its own state, home and scripted agents.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::measure::exits;

pub const APPROVAL: &str = "<!-- ROUTING\nverdict: APPROVED\n-->\n";
pub const OURS: &str = env!("CARGO_BIN_EXE_review-budget");
pub const CLOSED_WITH_TBR: i32 = 3;

/// A reply with a High finding at each of these files and lines.
pub fn rejection(places: impl IntoIterator<Item = (String, u32)>) -> String {
    let finding = |(file, line)| {
        let detail = "The value is read before it is checked, so an empty list gives a wrong total. ".repeat(4);
        json!({"severity": "High", "title": format!("Defect in {file}"), "file": file, "line": line, "detail": detail})
    };
    let payload = json!({"findings": places.into_iter().map(finding).collect::<Vec<_>>()});
    format!("```pidex-review-outcome-v1\n{payload}\n```\n{}", APPROVAL.replace("APPROVED", "REJECTED"))
}

pub struct Site(TempDir);

impl Site {
    pub fn outside_git() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::create_dir(site.project()).unwrap();
        site
    }

    /// A repository of this many files, on a branch where some of them are edited.
    pub fn repository(files: usize, edited: usize) -> Self {
        Self::in_folders_of(100, files, edited, 60)
    }

    /// Each folder has `per_folder` files. A file has ten lines, or `lines` once it is edited.
    pub fn in_folders_of(per_folder: usize, files: usize, edited: usize, lines: usize) -> Self {
        let site = Self::outside_git();
        let write = |number: usize, lines: usize| {
            let text = format!("pub const VALUE: usize = {};\n", number % 100).repeat(lines);
            site.write(&format!("app/src/{}/{number}.rs", number / per_folder), &text);
        };
        (0..files).for_each(|number| write(number, 10));
        Self::let_files_age();
        site.run_git(&[
            "init --initial-branch=main",
            "add .",
            "commit --quiet --message=Start",
            "switch --create work",
        ]);
        (0..edited).for_each(|number| write(number, lines));
        site.configure(APPROVAL, "", "");
        site
    }

    /// A repository that borrows another's objects, with `main` at one of its commits and a branch at another.
    pub fn borrowing(objects: &str, base: &str, tip: &str) -> Self {
        let site = Self::outside_git();
        site.run_git(&["init --initial-branch=work"]);
        site.write("app/.git/objects/info/alternates", objects);
        // It is no part of the change.
        site.write("app/.git/info/exclude", "/.review-budget.toml\n");
        site.run_git(&[&format!("reset --hard {tip}"), &format!("branch main {base}")]);
        site.configure(APPROVAL, "", "");
        site
    }

    /// Git reads a file again for as long as it is no older than the index.
    pub fn let_files_age() {
        thread::sleep(Duration::from_millis(1100));
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn project(&self) -> PathBuf {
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
        self.correct("", "src/0/0.rs");
        let providers = [("one", "reviewer"), ("two", "reviewer"), ("three", "reviewer"), ("fixer", "corrector")]
            .map(|(name, script)| format!("provider.{name}.command = ['sh', '../{script}']\n"));
        let gate = format!("[gate.code-review]\nreviewer = 'one'\ncorrector = 'fixer'\n{gate}");
        self.write("app/.review-budget.toml", &(providers.concat() + &gate));
    }

    /// The corrector runs `first`, and then adds a line to this file.
    pub fn correct(&self, first: &str, file: &str) {
        let (done, file) = (APPROVAL.replace("APPROVED", "COMPLETE"), file.replace('\'', r"'\''"));
        self.write("corrector", &format!("{first}\ncat >/dev/null\necho // >>'{file}'\necho '{done}'\n"));
    }

    pub fn command(&self, program: impl AsRef<OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(self.project()).env_clear();
        command.env("PATH", env::var_os("PATH").unwrap_or_default()).env("HOME", self.folder());
        command.env("REVIEW_BUDGET_STATE_DIR", self.folder().join("state"));
        command
    }

    pub fn cli(&self, arguments: &str) -> Command {
        self.command(OURS, arguments)
    }

    /// What a run would review. A refusal has none of a forecast's fields.
    pub fn forecast(&self) -> Value {
        serde_json::from_slice(&self.cli("run --dry-run --json").output().unwrap().stdout).unwrap()
    }

    pub fn run_git(&self, commands: &[&str]) {
        commands.iter().for_each(|arguments| drop(exits(&mut self.git(arguments), 0)));
    }

    pub fn git(&self, arguments: &str) -> Command {
        self.command("git", &format!("-c user.name=Bench -c user.email=bench@example.invalid -c gc.auto=0 {arguments}"))
    }

    /// With our binary first on the `PATH`.
    pub fn node(&self, script: &Path) -> Command {
        let own = Path::new(OURS).with_file_name("");
        let mut command = self.command("node", "--no-warnings");
        command.arg(script).env("PATH", format!("{}:{}", own.display(), env::var("PATH").unwrap_or_default()));
        command
    }

    /// The reviewer, with no harness around it.
    pub fn reviewer(&self) -> Command {
        self.command("sh", "../reviewer")
    }
}
