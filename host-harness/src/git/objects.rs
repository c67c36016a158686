//! Reads objects through one `git cat-file`, which lives as long as the repository is open.

use std::io::{self, BufRead, Read};

use super::running::Running;
use super::{Git, Repository};
use crate::error::{Error, Result};
use crate::sys::durable::READ_BYTES_MAX;

pub struct Object {
    pub id: String,
    pub contents: Vec<u8>,
}

pub(super) fn reader(repository: &Repository) -> Git {
    // Before 2.36, git refuses this option. So no process is spent on asking for its version.
    repository.git(&["cat-file", "--batch-command"])
}

/// The tree that this names, or the tree of the commit that it names.
pub fn tree(repository: &Repository, name: &str) -> Result<Object> {
    read(repository, &format!("{name}^{{tree}}"), READ_BYTES_MAX)
}

/// Gives at most `bytes_max` of the contents.
pub fn read(repository: &Repository, name: &str, bytes_max: u64) -> Result<Object> {
    let missing = || Error::Git { command: "cat-file".to_owned(), reason: format!("{name:?} is missing") };
    // It would be two questions, and every later answer would be to the one before.
    if name.contains('\n') {
        return Err(missing());
    }
    let ask = |reader: Running| reader.ask(&format!("contents {name}"), |output| answer(output, bytes_max));
    repository.object_reader.ask(repository, ask)?.ok_or_else(missing)
}

fn answer(output: &mut dyn BufRead, bytes_max: u64) -> io::Result<Option<Object>> {
    let mut header = String::new();
    output.read_line(&mut header)?;
    let (described, size) = header.trim_end().rsplit_once(' ').ok_or(io::ErrorKind::UnexpectedEof)?;
    let id = described.split_once(' ').map_or(described, |(id, _type)| id);
    // In place of a size, it may say `missing` or `ambiguous`.
    let Ok(size) = size.parse::<u64>() else { return Ok(None) };
    let mut contents = Vec::new();
    output.take(size.min(bytes_max)).read_to_end(&mut contents)?;
    io::copy(&mut output.take(size - contents.len() as u64), &mut io::sink())?;
    // A line break follows the contents, unless they were cut short.
    output.read_exact(&mut [0])?;
    Ok(Some(Object { id: id.to_owned(), contents }))
}
