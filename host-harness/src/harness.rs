//! A project, its configuration and its store: all that a session needs.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use crate::config::{Config, Mode};
use crate::config_file::ConfigFile;
use crate::durable::{self, Access};
use crate::error::{Error, Result};
use crate::git::Repository;
use crate::layout::state_folder;
use crate::locate::Purpose;
use crate::options::Options;
use crate::policy::Policy;
use crate::project::Project;
use crate::session::{Progress, Session};
use crate::store::postgres::{self, Address, Database};
use crate::store::{Files, Store};
use crate::wit::{Caller, Goal, Outcome, Resume};

pub struct Harness {
    pub(crate) options: Options,
    pub(crate) policy: Policy,
    pub(crate) project: Project,
    /// What histories call the project, and the folder name made of that.
    pub(crate) name: String,
    pub(crate) key: String,
    pub(crate) config: Config,
    pub(crate) config_file: ConfigFile,
    pub(crate) state: PathBuf,
    pub(crate) files: Files,
    pub(crate) database: Option<Box<dyn Database>>,
}

impl Harness {
    /// Finds the project and reads the configuration, once.
    pub fn new(options: Options) -> Result<Self> {
        let (project, policy) = std::thread::scope(|scope| {
            let project = scope.spawn(|| Project::containing(&options.folder));
            let policy = Policy::new();
            (project.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), policy)
        });
        let address = options.store.as_deref().map(Address::parse).transpose()?.flatten();
        let (mut project, policy) = (project?, policy?.with_secrets(address.iter().flat_map(Address::secrets)));
        let state = state_folder(options.state_folder.as_deref())?;
        if options.project_id.is_some() {
            project = project.registered(&policy, &state, options.project_id.as_deref())?;
        }
        let config_file = ConfigFile::find(&options, &project)?;
        let config = config_file.parse()?;
        if config.mode() == Mode::ProjectPipeline && project.registration.is_none() {
            project = project.registered(&policy, &state, config.project_id.as_deref())?;
        }
        let name = project.root.to_string_lossy().into_owned();
        let key = policy.project_key(&name)?;
        let files = Files::new(&policy, &state, &name, &key);
        let shared_name = || postgres::shared_name(&policy, &project, &config);
        let database = address.map(|address| postgres::open(&address, &shared_name, &options.interrupt)).transpose()?;
        Ok(Self { options, policy, project, name, key, config, config_file, state, files, database })
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn config_path(&self) -> Option<&Path> {
        self.config_file.text.is_some().then_some(&self.config_file.path)
    }

    /// The configuration as it was read, for a person to agree to. `None` if there is no such file.
    pub fn config_text(&self) -> Option<String> {
        self.config_file.text.as_ref().map(|text| String::from_utf8_lossy(text).into_owned())
    }

    /// Records that a person accepts that text, although a branch's commits brought it.
    pub fn agree_to_config(&self) -> Result<()> {
        self.require_person()?;
        durable::replace(&self.config_file.agreement(&self.state_for("agreed")), b"", Access::Private)
    }

    /// What stops the sessions of this harness when it is set.
    pub fn interrupt(&self) -> &AtomicBool {
        &self.options.interrupt
    }

    pub fn caller(&self) -> Caller {
        self.options.caller
    }

    pub fn project_root(&self) -> &Path {
        &self.project.root
    }

    /// The tree under review.
    pub fn tree(&self) -> &Path {
        &self.project.tree
    }

    pub fn state_folder(&self) -> &Path {
        &self.state
    }

    /// The database and the project's name there, without the password. `None` with files.
    pub fn database_location(&self) -> Option<String> {
        self.database.as_ref().map(|database| database.location())
    }

    /// Drives a goal to its end, launching whatever it needs. With no plan named, the plan is the
    /// branch's.
    pub fn pursue(&self, plan: Option<&str>, goal: Goal, observe: &mut dyn FnMut(Progress)) -> Result<Outcome> {
        match goal {
            Goal::Errand(errand) => return self.errand(errand, None, observe),
            Goal::Status | Goal::Check => return Session::open(self, plan, Purpose::Check)?.run(goal, observe),
            Goal::Run(_) => drop(self.repository_with_commit()?),
            _ => {}
        }
        Session::open(self, plan, Purpose::Write)?.run(goal, observe)
    }

    /// Where a plan stands. Quicker than [`Goal::Status`], which also checks the history against
    /// the snapshots in git.
    pub fn status(&self, plan: Option<&str>) -> Result<Outcome> {
        Session::open(self, plan, Purpose::Glance)?.run(Goal::Status, &mut |_| {})
    }

    /// Finds the plan or errand that has the hold, unless a plan is named, and resumes it.
    pub fn resume(&self, plan: Option<&str>, resume: Resume, observe: &mut dyn FnMut(Progress)) -> Result<Outcome> {
        if plan.is_none()
            && let Some(outcome) = self.resume_errand(&resume, observe)?
        {
            return Ok(outcome);
        }
        let plan = plan.map_or_else(|| self.plan_with_hold(&resume.hold_id), |plan| Ok(plan.to_owned()))?;
        self.pursue(Some(&plan), Goal::Resume(resume), observe)
    }

    /// For the tools that act outside a session.
    pub(crate) fn require_person(&self) -> Result<()> {
        Ok(self.policy.require_person(self.caller())??)
    }

    pub(crate) fn store(&self) -> &dyn Store {
        self.database.as_deref().map_or(&self.files, |database| database)
    }

    pub(crate) fn repository_with_commit(&self) -> Result<&Repository> {
        let repository =
            self.project.repository.as_ref().ok_or_else(|| Error::NotRepository(self.project.tree.clone()))?;
        if repository.has_commit { Ok(repository) } else { Err(Error::NoCommits) }
    }
}
