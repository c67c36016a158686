//! Which project a folder belongs to, however it was reached.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::component::Policy;
use crate::error::{Error, Result};
use crate::git::Repository;
use crate::sys::durable;

#[derive(Clone)]
pub struct Location {
    /// The main worktree, or outside git the folder itself. Budgets belong to this.
    pub root: PathBuf,
    /// The tree under review.
    pub tree: PathBuf,
    pub repository: Option<Rc<Repository>>,
    pub registration: Option<Registration>,
}

/// The folder's real path, and the repository that it lies in.
pub fn find(folder: &Path) -> Result<(PathBuf, Option<Repository>)> {
    let found = folder.canonicalize().ok().filter(|folder| folder.is_dir());
    let folder = found.ok_or_else(|| Error::NoFolder(folder.to_owned()))?;
    Repository::containing(&folder).map(|repository| (folder, repository))
}

impl Location {
    pub fn containing(folder: &Path) -> Result<Self> {
        Self::of(find(folder)?)
    }

    pub fn of((folder, repository): (PathBuf, Option<Repository>)) -> Result<Self> {
        let (root, tree) = match &repository {
            Some(repository) => (repository.main_worktree()?, repository.worktree.clone()),
            None => (folder.clone(), folder),
        };
        Ok(Self { root, tree, repository: repository.map(Rc::new), registration: None })
    }

    /// The project that the registry binds to an id or, with none, to the place where we stand.
    pub fn registered(self, policy: &Policy, state: &Path, id: Option<&str>) -> Result<Self> {
        let registry = state.join("sandbox-projects");
        let registration = |id: &str| Registration { state: state.to_owned(), id: id.to_owned(), root: PathBuf::new() };
        let registration = match id {
            Some(id) => registration(id),
            None => {
                let names = durable::names_in(&registry)?;
                let all: Vec<_> =
                    names.iter().filter_map(|name| name.strip_suffix(".json")).map(registration).collect();
                let mut here = all
                    .into_iter()
                    .filter(|entry| entry.read(policy).is_ok_and(|root| root == self.root || root == self.tree));
                let (Some(only), None) = (here.next(), here.next()) else {
                    let (registry, root) = (registry.display(), self.root.display());
                    return Err(Error::NotRegistered(format!("{registry} does not have exactly one record of {root}")));
                };
                only
            }
        };
        let root = registration.read(policy)?;
        let location = if root == self.root { self } else { Self::containing(&root)? };
        // An archive may lie inside some unrelated repository.
        let is_repository = location.root == root || location.tree == root;
        let location = if is_repository {
            location
        } else {
            Self { root: root.clone(), tree: root.clone(), repository: None, registration: None }
        };
        Ok(Self { registration: Some(Registration { root, ..registration }), ..location })
    }
}

/// A record in PIDEX's registry, and the root that it bound when the session began.
#[derive(Clone)]
pub struct Registration {
    state: PathBuf,
    pub id: String,
    root: PathBuf,
}

impl Registration {
    fn read(&self, policy: &Policy) -> Result<PathBuf> {
        let path = self.state.join("sandbox-projects").join(format!("{}.json", self.id));
        let entry = if self.id.contains('/') { None } else { durable::read(&path)? };
        let entry =
            entry.ok_or_else(|| Error::NotRegistered(format!("there is no registry record {}", path.display())))?;
        let root = policy.registry_root(&entry, &self.id, &self.state.join("project-archives").to_string_lossy())??;
        Path::new(&root).canonicalize().map_err(|_| {
            Error::NotRegistered(format!("the registry binds `{}` to {root}, which does not exist", self.id))
        })
    }

    pub fn still_holds(&self, policy: &Policy) -> bool {
        self.read(policy).is_ok_and(|root| root == self.root)
    }
}
