//! A scratch project with a scratch home, and the binary run in a cleared environment.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_review-budget");

pub const ALWAYS_REJECTS: &str = "[[rule]]\nrole = 'reviewer'\ndo = 'reject'\n";
pub const REJECTS_ONCE: &str =
    "[[rule]]\nstep = 'initial'\ndo = 'reject'\n[[rule]]\nrole = 'corrector'\nwrite.'app.py' = 'fixed'\n";
/// The first review objects to the second line of `app.py`, and the corrector rewrites that line.
pub const OBJECTS_ONCE: &str = "[[rule]]\nstep = 'initial'\ndo = 'reject'
findings = [{ severity = 'High', title = 'It overwrites', file = 'app.py', line = 2 }]
[[rule]]\nrole = 'corrector'\nshell = 'sed -i s/two/corrected/ app.py'\n";
/// Every review approves, and leaves two findings for later.
pub const LEAVES_TWO: &str = "[[rule]]\nrole = 'reviewer'\ndo = 'approve'
findings = [
    { severity = 'Medium', title = 'It is slow', file = 'app.py', line = 2 },
    { severity = 'Low', title = 'It is terse', file = 'lib/util.py', line = 1 },
]\n";
/// For an agent written as a shell script.
pub const APPROVE: &str = r#"printf '<!-- ROUTING\nverdict: APPROVED\nattempt: %s\n-->\n' "$REVIEW_BUDGET_ATTEMPT""#;
/// Defines `say VERDICT` for such a script, and keeps its prompt in `../prompt` and after the others in `../shown`.
const PRELUDE: &str = r#"cat > ../prompt; cat ../prompt >> ../shown
say() { printf '<!-- ROUTING\nverdict: %s\nattempt: %s\n-->\n' "$1" "$REVIEW_BUDGET_ATTEMPT"; }"#;

/// `app/` is a repository on the branch `feature`, which changes `app.py`. The configuration, the
/// scenario and the state lie beside it.
pub struct Project {
    _scratch: tempfile::TempDir,
    pub root: PathBuf,
    pub app: PathBuf,
    pub state: PathBuf,
    pub environment: Vec<(String, String)>,
    /// The build that is run.
    pub binary: PathBuf,
}

impl Project {
    /// A folder outside git.
    pub fn bare() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("app")).unwrap();
        fs::write(
            root.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
        )
        .unwrap();
        let project = Self {
            app: root.join("app"),
            state: root.join("state"),
            root,
            _scratch: scratch,
            environment: Vec::new(),
            binary: BINARY.into(),
        };
        project.scenario("").configure("", "");
        project
    }

    pub fn new(scenario: &str) -> Self {
        let project = Self::bare();
        project.scenario(scenario).git("init -q");
        project.write("app.py", "one\n").write("other.py", "other\n").commit();
        project.git("switch -qc feature");
        project.write("app.py", "one\ntwo\n").commit();
        project
    }

    /// On `main`, with a branch of each name that adds a file of that name.
    pub fn with_branches(scenario: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let project = Self::new(scenario);
        project.git("switch -q main");
        project.git("branch -D feature");
        names.into_iter().for_each(|name| project.add_branch(name.as_ref()));
        project
    }

    pub fn add_branch(&self, name: &str) {
        self.git(&format!("switch -qc {name} main"));
        self.write(&format!("{name}.py"), &format!("the work of {name}\n")).commit().git("switch -q main");
    }

    /// The linked ones.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let listed = self.git("worktree list --porcelain");
        listed.lines().filter_map(|line| line.strip_prefix("worktree ")).skip(1).map(PathBuf::from).collect()
    }

    /// The reviewer, and so the corrector, is this shell script.
    pub fn with_script(script: &str, format: &str, gate: &str) -> Self {
        let project = Self::new("");
        project.script(script, format, gate);
        project
    }

    /// The reviewer rejects just when it is shown `DEFECT` and that is still in the files.
    /// `corrector` is shell code, and `top` has top-level keys.
    pub fn honest(corrector: &str, top: &str) -> Self {
        let script = format!(
            "{PRELUDE}
             if test $REVIEW_BUDGET_ROLE = corrector; then {corrector}
               say COMPLETE
             elif grep -aq DEFECT ../prompt && grep -raq --exclude-dir=.git DEFECT .; then say REJECTED
             else say APPROVED; fi"
        );
        let project = Self::with_script(&script, "text", "[gate.critic]\nreviewer = 'mine'");
        project.write("../config.toml", &format!("{top}\n{}", project.read("../config.toml")));
        project
    }

    /// Whether any prompt of the honest reviewer had this text.
    pub fn has_shown(&self, text: &str) -> bool {
        String::from_utf8_lossy(&fs::read(self.root.join("shown")).unwrap_or_default()).contains(text)
    }

    pub fn passes_check(&self) -> bool {
        self.run("status --check").code == Some(0)
    }

    /// The trees that are kept of uncommitted work.
    pub fn snapshots(&self) -> Vec<String> {
        let mut packs = files_in(&self.app.join(".git/review-budget/snapshots"));
        packs.retain(|path| path.extension().is_some_and(|it| it == "pack"));
        assert!(!packs.is_empty());
        packs.iter().map(|pack| pack.file_stem().unwrap().to_string_lossy().into_owned()).collect()
    }

    pub fn script(&self, script: &str, format: &str, gate: &str) -> &Self {
        let path = self.executable(
            "agent.sh",
            &format!("echo \"$REVIEW_BUDGET_ROLE\" >> {}/script.log\n{script}", self.root.display()),
        );
        let config = format!(
            "max_wait = '0s'\n[provider.mine]\ncommand = [{path:?}]\nformat = '{format}'\n[gate.code-review]\nreviewer = 'mine'\n{gate}"
        );
        fs::write(self.root.join("config.toml"), config).unwrap();
        self
    }

    pub fn executable(&self, name: &str, script: &str) -> PathBuf {
        let path = self.root.join(name);
        // A shell writes it: a file that this process had open could still be open in a child
        // that another test has forked, and would then be too busy to run.
        let mut writer = Command::new("sh")
            .args(["-c", "mkdir -p \"${0%/*}\"; cat > \"$0\""])
            .arg(&path)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        writeln!(writer.stdin.take().unwrap(), "#!/bin/sh\n{script}").unwrap();
        assert!(writer.wait().unwrap().success());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn scenario(&self, scenario: &str) -> &Self {
        fs::write(self.root.join("scenario.toml"), scenario).unwrap();
        self
    }

    /// The scripted agent, as `kit`, works at every gate. `top` has top-level keys, and `gate`
    /// those of every gate. `second` and `judge` play the same scenario.
    pub fn configure(&self, top: &str, gate: &str) -> &Self {
        self.configure_as("claude", top, gate)
    }

    pub fn configure_as(&self, format: &str, top: &str, gate: &str) -> &Self {
        let command = format!("[{BINARY:?}, 'agent', '--format', '{format}', {:?}]", self.root.join("scenario.toml"));
        let providers = ["kit", "second", "judge"]
            .map(|name| format!("[provider.{name}]\ncommand = {command}\nformat = '{format}'\n"));
        let gates = ["critic", "code-review", "security", "qa"]
            .map(|name| format!("[gate.{name}]\nreviewer = 'kit'\n{gate}\n"));
        fs::write(self.root.join("config.toml"), format!("{top}\n{}{}", providers.concat(), gates.concat())).unwrap();
        self
    }

    pub fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.app.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    /// Empty if there is no such file.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.app.join(path)).unwrap_or_default()
    }

    pub fn commit(&self) -> &Self {
        self.git("add -A");
        self.git("commit -q --allow-empty -m work");
        self
    }

    pub fn git(&self, arguments: &str) -> String {
        let output = self.program("git").args(arguments.split_whitespace()).output().unwrap();
        assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    /// Runs a shell script in the repository, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = Ran::from(self.program("sh").args(["-ec", script]).output().unwrap());
        assert_eq!(ran.code, Some(0), "{script}: {}", ran.stderr);
        ran.stdout
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.app)
            .env_clear()
            .env("HOME", &self.root)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("TZ", "UTC");
        command
            .env("PATH", format!("{}/bin:{}", self.root.display(), basic_programs().display()))
            .env("REVIEW_BUDGET_STATE_DIR", &self.state);
        command
            .envs(self.environment.iter().cloned())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// The binary with the project's configuration, printing for people.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(&self.binary);
        command.arg("--config").arg(self.root.join("config.toml")).args(arguments.split_whitespace());
        command
    }

    /// Runs it with `--json`.
    pub fn run(&self, arguments: &str) -> Ran {
        self.run_with(arguments, &[])
    }

    pub fn run_with(&self, arguments: &str, environment: &[(&str, &str)]) -> Ran {
        self.command(arguments).arg("--json").envs(environment.iter().copied()).output().unwrap().into()
    }

    pub fn run_plain(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub fn run_on(&self, arguments: &str, input: &str) -> Ran {
        let mut child = self.command(arguments).arg("--json").stdin(Stdio::piped()).spawn().unwrap();
        // A command that is refused may exit before it reads.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        Ran::of(child)
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        self.command(arguments).arg("--json").spawn().unwrap()
    }

    /// What the scripted agent logged, one object for each run.
    pub fn launches(&self) -> Vec<Value> {
        json_lines(&fs::read_to_string(self.root.join("scenario.log")).unwrap_or_default())
    }

    /// The steps of those runs.
    pub fn steps(&self) -> Vec<String> {
        self.launches().iter().map(|run| run["step"].as_str().unwrap().to_owned()).collect()
    }

    pub fn prompt(&self, index: usize) -> String {
        self.launches()[index]["prompt"].as_str().unwrap().to_owned()
    }

    /// The roles in which the shell script ran.
    pub fn script_runs(&self) -> Vec<String> {
        fs::read_to_string(self.root.join("script.log")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn events(&self, arguments: &str) -> Vec<String> {
        json_lines(&self.run(&format!("log {arguments}")).stdout)
            .iter()
            .map(|event| event["event"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The stream of the only plan.
    pub fn stream(&self) -> PathBuf {
        let mut pointers = contents(&self.state.join("pipeline-events"));
        pointers.retain(|(path, _)| path.extension().is_some_and(|it| it == "current"));
        let [(pointer, name)] = &pointers[..] else { panic!("not one plan: {pointers:?}") };
        pointer.with_file_name(format!("{name}.jsonl"))
    }

    pub fn rows(&self) -> Vec<Value> {
        json_lines(&fs::read_to_string(self.stream()).unwrap())
    }

    /// The open archive items and ledger entries.
    pub fn findings(&self) -> Vec<Value> {
        self.run("findings").expect(0, "OK").json["findings"].as_array().unwrap().clone()
    }
}

/// A folder with git and the POSIX tools alone, so that no agent CLI of this machine can be found.
fn basic_programs() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        // CI runs the tests under several gits, and each gets a folder of its own.
        let git = which::which("git").unwrap().canonicalize().unwrap().to_string_lossy().replace('/', "-");
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("programs{git}"));
        fs::create_dir_all(&folder).unwrap();
        let names = "git sh basename uname cat chmod cp dd echo env false grep head kill ln mkdir mv printf rm sed setsid sleep tail test touch tr true wc yes";
        for (name, path) in names.split(' ').filter_map(|name| Some((name, which::which(name).ok()?))) {
            // Another test process may have made it already.
            let _ = std::os::unix::fs::symlink(path.canonicalize().unwrap(), folder.join(name));
        }
        folder
    })
}

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Null unless standard output is one JSON value.
    pub json: Value,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        Self { code: output.status.code(), json: serde_json::from_str(&stdout).unwrap_or_default(), stdout, stderr }
    }
}

impl Ran {
    pub fn of(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn expect(self, code: i32, status: &str) -> Self {
        assert_eq!((self.code, self.status()), (Some(code), status), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn expect_error(self, exit: i32, code: &str) -> Self {
        assert_eq!(self.json["code"], code, "{}\n{}", self.stdout, self.stderr);
        self.expect(exit, "ERROR")
    }

    #[track_caller]
    pub fn expect_hold(self, kind: &str) -> Self {
        assert_eq!(self.json["hold"]["kind"], kind, "{}\n{}", self.stdout, self.stderr);
        self.expect(5, "HELD")
    }

    pub fn status(&self) -> &str {
        self.text("/status")
    }

    /// The string at a JSON pointer, or an empty one.
    pub fn text(&self, pointer: &str) -> &str {
        self.json.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// The reviews and corrections of the first gate.
    pub fn spent(&self) -> (u64, u64) {
        ["reviews", "corrections"].map(|key| self.json["gates"][0][key].as_u64().unwrap()).into()
    }

    /// Those of its findings, in order.
    pub fn states(&self) -> Vec<&str> {
        self.json["findings"].as_array().unwrap().iter().map(|finding| finding["state"].as_str().unwrap()).collect()
    }

    /// One field of each of its plans.
    pub fn of_plans(&self, key: &str) -> Vec<&str> {
        let plans = self.json["plans"].as_array().unwrap_or_else(|| panic!("no plans in {self:?}"));
        plans.iter().map(|plan| plan[key].as_str().unwrap_or_default()).collect()
    }

    /// Each path with its reason.
    pub fn left_out(&self) -> Vec<(&str, &str)> {
        let files = self.json["left_out"].as_array().unwrap().iter();
        files.map(|file| (file["path"].as_str().unwrap(), file["reason"].as_str().unwrap())).collect()
    }

    /// The arguments that resume its hold, or the first among its plans.
    pub fn resume(&self) -> String {
        let mut plans = self.json["plans"].as_array().into_iter().flatten().chain([&self.json]);
        format!("resume --confirm --hold {}", plans.find_map(|plan| plan["hold"]["id"].as_str()).unwrap_or_default())
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// Every file below a folder, with its contents.
pub fn contents(folder: &Path) -> Vec<(PathBuf, String)> {
    files_in(folder)
        .into_iter()
        .map(|path| (path.clone(), String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()))
        .collect()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A zombie has stopped running, whether or not anyone reaps it.
pub fn is_running(pid: &str) -> bool {
    let pid = pid.trim();
    let is_zombie = fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok()
        && !is_zombie
}

pub fn signal(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

/// Test data that is not part of this repository. `.ci/run` says where it is.
pub fn reference_data(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("REFERENCE_DATA").expect("REFERENCE_DATA names the folder of reference data"))
        .join(path)
}

/// The last release, with PostgreSQL. `.ci/run` builds it.
pub fn released_binary() -> PathBuf {
    std::env::var_os("RELEASED_BINARY").expect("RELEASED_BINARY names a build of the last release").into()
}
