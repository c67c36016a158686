//! Where a path really leads.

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
            let link = folder.join(step.file_name().unwrap_or_default());
            if !links.contains(&link) {
                links.push(link);
                pending.push(folder.join(target));
            }
        }
    }
    links
}
