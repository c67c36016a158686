//! Reads and finds files in a tree. Git would find them, but before 2.38 it takes no path with a line break in a batch.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::objects::{self, Object};
use super::{Repository, kept};
use crate::error::Result;
use crate::sys::durable::READ_BYTES_MAX;
use crate::wit::{FileSearch, FoundFile};

/// As in git and Linux. A loop of links ends here.
const LINKS_MAX: usize = 40;
/// As in Linux, where no longer target can be checked out.
const TARGET_BYTES_MAX: u64 = 4096;
const FILE_BYTES_MAX: u64 = 1 << 20;

pub fn exists(repository: &Repository, tree: &str) -> bool {
    kept::with(repository, &[tree], || objects::tree(repository, tree)).is_ok()
}

/// It starts no git of its own, and so gives `None` for a path with a control character too.
pub fn read_quickly(repository: &Repository, tree: &str, path: &str) -> Option<Vec<u8>> {
    let name = (!path.contains(char::is_control)).then(|| format!("{tree}:{path}"))?;
    objects::read(repository, &name, READ_BYTES_MAX).ok().map(|object| object.contents)
}

/// `None` for all but a text file. Where it can, it asks the git that is already running, so many cost little.
pub fn read_text(repository: &Repository, tree: &str, path: &str) -> Option<String> {
    let bytes = read_quickly(repository, tree, path).or_else(|| read(repository, tree, path).ok().flatten())?;
    // A folder's listing has NULs too.
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// `None` only if the tree has no such file.
pub fn read(repository: &Repository, tree: &str, path: &str) -> Result<Option<Vec<u8>>> {
    let list =
        || repository.git(&["ls-tree", "--format=%(objecttype) %(objectname)", "--end-of-options", tree, path]).line();
    kept::with(repository, &[tree], list)?
        .strip_prefix("blob ")
        .map(|id| Ok(objects::read(repository, id, READ_BYTES_MAX)?.contents))
        .transpose()
}

pub fn find(repository: &Repository, FileSearch { commit, folders, names }: &FileSearch) -> Result<Vec<FoundFile>> {
    let is_wanted = |name: &&Vec<u8>| names.iter().any(|wanted| name.eq_ignore_ascii_case(wanted.as_bytes()));
    kept::with(repository, &[commit], || {
        let mut tree = Tree { repository, root: commit, folders: HashMap::new() };
        let mut found = Vec::new();
        for folder in folders {
            let Some(Entry::Folder(id)) = tree.entry(folder)? else { continue };
            for name in tree.folder(&id)?.keys().filter(is_wanted) {
                let path = if folder.is_empty() { name.clone() } else { [&folder[..], b"/", name].concat() };
                if let Some(Entry::File(id)) = tree.entry(&path)? {
                    found.push(FoundFile { path, contents: objects::read(repository, &id, FILE_BYTES_MAX)?.contents });
                }
            }
        }
        Ok(found)
    })
}

struct Tree<'a> {
    repository: &'a Repository,
    root: &'a str,
    /// The folders that have been read, by id.
    folders: HashMap<String, Rc<Folder>>,
}

type Folder = BTreeMap<Vec<u8>, Entry>;

#[derive(Clone)]
enum Entry {
    Folder(String),
    Link(String),
    File(String),
}

impl Tree<'_> {
    /// Follows links. `None` if there is no such path, or the way to it leaves the tree.
    fn entry(&mut self, path: &[u8]) -> Result<Option<Entry>> {
        let Some(mut ahead) = names_last_first(path) else { return Ok(None) };
        let (mut folders, mut links) = (vec![self.root.to_owned()], 0);
        while let (Some(name), Some(folder)) = (ahead.pop(), folders.last()) {
            match &name[..] {
                b"" | b"." => {}
                b".." => drop(folders.pop()),
                name => match self.folder(folder)?.get(name).cloned() {
                    Some(Entry::Folder(id)) => folders.push(id),
                    Some(Entry::Link(id)) if links < LINKS_MAX => {
                        let target = objects::read(self.repository, &id, TARGET_BYTES_MAX)?.contents;
                        let Some(names) = names_last_first(&target) else { return Ok(None) };
                        ahead.extend(names);
                        links += 1;
                    }
                    Some(file @ Entry::File(_)) if ahead.is_empty() => return Ok(Some(file)),
                    _ => return Ok(None),
                },
            }
        }
        Ok(folders.pop().map(Entry::Folder))
    }

    fn folder(&mut self, id: &str) -> Result<Rc<Folder>> {
        if let Some(known) = self.folders.get(id) {
            return Ok(Rc::clone(known));
        }
        let folder = Rc::new(entries(&objects::tree(self.repository, id)?));
        self.folders.insert(id.to_owned(), Rc::clone(&folder));
        Ok(folder)
    }
}

/// `None` if the path is absolute.
fn names_last_first(path: &[u8]) -> Option<Vec<Vec<u8>>> {
    (!path.starts_with(b"/")).then(|| path.rsplit(|byte| *byte == b'/').map(<[u8]>::to_vec).collect())
}

/// Each entry is a mode, a space, a name, a zero and an id in binary. A submodule counts as none.
fn entries(folder: &Object) -> Folder {
    let mut rest = &folder.contents[..];
    let next = || {
        let (mode, name, id);
        (mode, rest) = split_at_first(rest, b' ')?;
        (name, rest) = split_at_first(rest, 0)?;
        (id, rest) = rest.split_at_checked(folder.id.len() / 2)?;
        Some((mode, name, hex(id)))
    };
    let entry = |(mode, name, id): (&[u8], &[u8], String)| match mode {
        b"40000" | b"040000" => Some((name.to_vec(), Entry::Folder(id))),
        b"120000" => Some((name.to_vec(), Entry::Link(id))),
        b"160000" => None,
        _ => Some((name.to_vec(), Entry::File(id))),
    };
    std::iter::from_fn(next).filter_map(entry).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 0xf])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

fn split_at_first(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|byte| *byte == separator)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}
