//! Where a path really leads.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Canonical as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    let known =
        path.ancestors().find_map(|ancestor| Some((ancestor.canonicalize().ok()?, path.strip_prefix(ancestor).ok()?)));
    known.map_or_else(|| path.to_owned(), |(start, rest)| start.components().chain(rest.components()).collect())
}

/// The symbolic links that are followed on the way to a path, each by the name that it really has.
pub fn links_in(path: &Path) -> Vec<PathBuf> {
    let (mut links, mut pending) = (Vec::new(), vec![path.to_owned()]);
    while let Some(path) = pending.pop() {
        for (step, target) in path.ancestors().filter_map(|step| Some((step, step.read_link().ok()?))) {
            let folder = resolved(step.parent().unwrap_or(step));
            let link = as_listed(&folder, step.file_name().unwrap_or_default());
            if !links.contains(&link) {
                links.push(link);
                pending.push(folder.join(target));
            }
        }
    }
    links
}

/// An entry as its folder spells it. On macOS, other spellings and letter cases reach it too.
fn as_listed(folder: &Path, name: &OsStr) -> PathBuf {
    let asked = folder.join(name);
    let listed: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    if listed.contains(&asked) {
        return asked;
    }
    let inode = |path: &Path| path.symlink_metadata().ok().map(|metadata| metadata.ino());
    inode(&asked).and_then(|wanted| listed.into_iter().find(|entry| inode(entry) == Some(wanted))).unwrap_or(asked)
}
