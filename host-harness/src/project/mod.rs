//! A project: where it is, its configuration, its store, and where its files lie.

pub mod archive;
pub mod config;
mod config_file;
pub mod config_values;
pub mod layout;
mod location;
pub mod options;
pub mod outlook;
pub mod rulings;
pub mod selection;
pub mod settings;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use self::config::{Config, Mode};
use self::config_file::ConfigFile;
use self::layout::state_folder;
use self::location::Location;
use self::options::Options;
use self::outlook::Ceilings;
use self::rulings::Rulings;
use crate::component::Policy;
use crate::error::{Error, Result, StoreError};
use crate::git::Repository;
use crate::git::worktrees::Branch;
use crate::store::postgres::{self, Address, Database};
use crate::store::{Files, Store};
use crate::wit::Selection;

/// All that a session needs. But for the rulings, it is read once and never changes. Clones share
/// the component and the store.
#[derive(Clone)]
pub struct Project {
    pub options: Options,
    pub policy: Policy,
    pub location: Location,
    /// What histories call the project, and the folder name made of that.
    pub name: String,
    pub key: String,
    pub config: Config,
    pub config_file: ConfigFile,
    pub state: PathBuf,
    pub files: Files,
    pub database: Option<Rc<dyn Database>>,
    rulings: Rc<Rulings>,
    /// The options' selection, with its names looked up.
    pub selection: Option<Selection>,
    /// Set if this branch's last commit stands in for the tree. Then no session may launch or edit.
    pub tip: Option<Branch>,
    /// Set while it works for a queue.
    pub ceilings: Option<Arc<Ceilings>>,
}

impl Project {
    /// Finds the project and reads the configuration, once.
    pub fn open(options: Options) -> Result<Self> {
        let (found, policy) = std::thread::scope(|scope| {
            let found = scope.spawn(|| location::find(&options.folder));
            let policy = Policy::new();
            (found.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), policy)
        });
        let address = options.store.as_deref().map(Address::parse).transpose()?.flatten();
        let (mut location, policy) =
            (Location::of(found?)?, policy?.with_secrets(address.iter().flat_map(Address::secrets)));
        let state = state_folder(options.state_folder.as_deref())?;
        if options.project_id.is_some() {
            location = location.registered(&policy, &state, options.project_id.as_deref())?;
        }
        let config_file = ConfigFile::find(&options, &location)?;
        let config = config_file.parse()?;
        if config.mode() == Mode::ProjectPipeline && location.registration.is_none() {
            location = location.registered(&policy, &state, config.project_id.as_deref())?;
        }
        let name = location.root.to_string_lossy().into_owned();
        let key = policy.project_key(&name)?;
        let files = Files::new(&policy, &state, &name, &key);
        let shared_name = || shared_name(&policy, &location, &config);
        let database = address.map(|address| postgres::open(&address, &shared_name, &options.interrupt)).transpose()?;
        let (rulings, selection) = (Rulings::new(&policy)?, selection::resolve(&options, &location)?);
        Ok(Self {
            options,
            policy,
            location,
            name,
            key,
            config,
            config_file,
            state,
            files,
            database: database.map(Rc::from),
            rulings: Rc::new(rulings),
            selection,
            tip: None,
            ceilings: None,
        })
    }

    /// The same project, for one who stands in the same folder of another worktree.
    pub fn in_worktree(&self, worktree: &Path) -> Result<Self> {
        let nested = worktree.join(&self.config_file.folder);
        let options = Options {
            folder: if nested.is_dir() { nested } else { worktree.to_owned() },
            config: self.options.config.as_ref().map(|_| self.config_file.path.clone()),
            ..self.options.clone()
        };
        let (folder, mut repository) = location::find(&options.folder)?;
        if let (Some(repository), Some(_)) = (&mut repository, self.preparation_of(worktree)) {
            repository.use_hooks_of(self.root())?;
        }
        let location =
            Location { registration: self.location.registration.clone(), ..Location::of((folder, repository))? };
        let config_file = ConfigFile::find(&options, &location)?;
        Ok(Self { config: config_file.parse()?, options, location, config_file, ..self.clone() })
    }

    /// The same project as this branch has it: in its checkout or, with none, at its last commit.
    pub fn on_branch(&self, branch: &Branch) -> Result<Self> {
        let is_whole = |checkout: &&PathBuf| checkout.is_dir() && !self.is_unprepared(checkout);
        if let Some(checkout) = branch.checkout.as_ref().filter(is_whole) {
            return self.in_worktree(checkout);
        }
        let config_file = self.config_file.in_commit(&self.options, &self.location, &branch.commit);
        let config =
            if config_file.text == self.config_file.text { self.config.clone() } else { config_file.parse()? };
        Ok(Self { config, config_file, tip: Some(branch.clone()), ..self.clone() })
    }

    /// The branch under review.
    pub fn branch(&self) -> Option<&str> {
        self.tip.as_ref().map(|tip| &*tip.name).or_else(|| self.location.repository.as_ref()?.branch.as_deref())
    }

    /// The main worktree. Budgets belong to this.
    pub fn root(&self) -> &Path {
        &self.location.root
    }

    /// The tree under review.
    pub fn tree(&self) -> &Path {
        &self.location.tree
    }

    /// For the tools that act outside a session.
    pub fn require_person(&self) -> Result<()> {
        Ok(self.policy.require_person(self.options.caller)??)
    }

    pub fn works_for_queue(&self) -> bool {
        self.ceilings.is_some()
    }

    pub fn is_interrupted(&self) -> bool {
        self.options.interrupt.load(Ordering::Relaxed)
    }

    pub fn store(&self) -> &dyn Store {
        self.database.as_deref().map_or(&self.files, |database| database)
    }

    pub fn repository_with_commit(&self) -> Result<&Repository> {
        let repository =
            self.location.repository.as_deref().ok_or_else(|| Error::NotRepository(self.location.tree.clone()))?;
        if repository.has_commit { Ok(repository) } else { Err(Error::NoCommits) }
    }
}

/// The name under which all clones of a project find its histories.
fn shared_name(policy: &Policy, location: &Location, config: &Config) -> Result<String> {
    if let Some(name) = config.project_name.as_deref().map(str::trim).filter(|name| !name.is_empty()) {
        return Ok(name.to_owned());
    }
    let repository = location.repository.as_ref().ok_or(StoreError::Unnamed)?;
    let url_of = |remote: &str| repository.git(&["remote", "get-url", "--", remote]).line();
    let url =
        url_of("origin").or_else(|_| match repository.git(&["remote"]).line()?.lines().collect::<Vec<_>>()[..] {
            [only] => url_of(only),
            _ => Err(StoreError::Unnamed.into()),
        })?;
    // A remote on this machine has many spellings too: relative, with `..`, or through a link.
    let local = location.root.join(url.strip_prefix("file://").unwrap_or(&url)).canonicalize();
    policy.remote_name(&local.map_or(url, |path| path.display().to_string()))
}
