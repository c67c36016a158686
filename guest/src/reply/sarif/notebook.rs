//! Scanners number the lines of a notebook's code, and a patch numbers those of its JSON.

use crate::text::json::Object;

pub struct Notebook<'a> {
    code: Vec<CodeLine<'a>>,
    /// For each line number within a cell, the indexes into `code` of the lines that have it.
    by_line_in_cell: Vec<Vec<usize>>,
}

pub struct CodeLine<'a> {
    pub line_in_file: u32,
    /// Still escaped as JSON.
    pub text: &'a str,
}

impl<'a> Notebook<'a> {
    /// `None` unless each cell's source is a list of lines, as Jupyter writes it.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut notebook = Self { code: Vec::new(), by_line_in_cell: Vec::new() };
        let (mut counted_to, mut line_in_file) = (0, 1);
        for cell in Object::parse(text)?.objects("cells").filter(|cell| cell.text("cell_type") == "code") {
            for (index, line) in cell.get("source").items()?.enumerate() {
                let offset = line.raw().as_ptr().addr() - text.as_ptr().addr();
                line_in_file += u32::try_from(text[counted_to..offset].matches('\n').count()).ok()?;
                counted_to = offset;
                if index == notebook.by_line_in_cell.len() {
                    notebook.by_line_in_cell.push(Vec::new());
                }
                notebook.by_line_in_cell[index].push(notebook.code.len());
                notebook.code.push(CodeLine { line_in_file, text: line.raw() });
            }
            // An empty cell, or a line break at a cell's end, makes a line that has no string of its own.
            let last = cell.get("source").items()?.last().and_then(|line| line.text());
            if last.is_none_or(|line| line.ends_with('\n')) {
                notebook.code.push(CodeLine { line_in_file, text: "" });
            }
        }
        Some(notebook)
    }

    /// The lines that a number may mean: a report does not say whether it counts on from cell to cell.
    pub fn lines_numbered(&self, number: u32) -> impl Iterator<Item = &CodeLine<'a>> {
        let index = (number as usize).saturating_sub(1);
        let in_cells = self.by_line_in_cell.get(index).into_iter().flatten().map(|at| &self.code[*at]);
        self.code.get(index).into_iter().chain(in_cells)
    }
}
