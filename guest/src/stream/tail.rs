//! The end of a channel, in bounded memory.

use crate::text::printable;

/// The end of a findings block's fence and the start of its tag.
pub const BLOCK_MARK: &str = "`pidex-review";

/// Enough for the last few lines.
const LAST_LINES_BYTES: usize = 4096;

pub struct Tail {
    bytes: Vec<u8>,
    bytes_max: usize,
    cut: bool,
    /// A findings block began in the part that was dropped.
    lost_block: bool,
}

impl Tail {
    pub fn new(bytes_max: usize) -> Self {
        Self { bytes: Vec::new(), bytes_max, cut: false, lost_block: false }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        // Trimming only at twice the limit keeps the cost linear.
        if self.bytes.len() > self.bytes_max.saturating_mul(2) {
            self.lost_block = self.has_lost_block();
            self.bytes.drain(..self.bytes.len() - self.bytes_max);
            self.cut = true;
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.bytes_max);
    }

    pub fn has_lost_block(&self) -> bool {
        let dropped = &self.bytes[..self.bytes.len().saturating_sub(self.bytes_max)];
        self.lost_block
            || memchr::memchr_iter(b'`', dropped).any(|at| self.bytes[at..].starts_with(BLOCK_MARK.as_bytes()))
    }

    /// The last line that looks like an error, else the last line.
    pub fn last_error(&self) -> String {
        let end = printable(&self.end(LAST_LINES_BYTES));
        let is_error =
            |line: &&str| line.split(':').next().is_some_and(|start| start.to_ascii_lowercase().ends_with("error"));
        end.lines().rfind(is_error).map_or_else(|| self.last_line(), |line| line.trim().to_owned())
    }

    pub fn is_cut(&self) -> bool {
        self.cut || self.bytes.len() > self.bytes_max
    }

    pub fn text(&self) -> String {
        self.end(self.bytes_max)
    }

    pub fn last_line(&self) -> String {
        let end = printable(&self.end(LAST_LINES_BYTES));
        end.trim_end().lines().next_back().unwrap_or_default().trim().to_owned()
    }

    fn end(&self, bytes_max: usize) -> String {
        String::from_utf8_lossy(&self.bytes[self.bytes.len().saturating_sub(bytes_max)..]).into()
    }
}
