//! Lines for a terminal. Everything written through a page is made printable.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use crate::names::printable;

pub const PLAIN: Style = Style::new();
pub const HEADING: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CONDITIONAL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

const LABEL_WIDTH: usize = 12;

pub struct Page<'a> {
    out: &'a mut dyn Write,
    has_colour: bool,
    /// The indentation of the next lines, in levels.
    pub depth: usize,
}

impl<'a> Page<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self::with_colour(out, false)
    }

    pub fn with_colour(out: &'a mut dyn Write, has_colour: bool) -> Self {
        Self { out, has_colour, depth: 0 }
    }

    pub fn blank(&mut self) -> io::Result<()> {
        writeln!(self.out)
    }

    pub fn line(&mut self, text: impl Display) -> io::Result<()> {
        self.write("", PLAIN, text)
    }

    /// Writes a heading at `depth`, and indents what follows under it.
    pub fn heading(&mut self, depth: usize, text: impl Display) -> io::Result<()> {
        self.depth = depth;
        self.write("", HEADING, text)?;
        self.depth += 1;
        Ok(())
    }

    pub fn row(&mut self, label: &str, style: Style, text: impl Display) -> io::Result<()> {
        self.write(&format!("{label:LABEL_WIDTH$} "), style, text)
    }

    /// Writes a row for each of `texts`, with the label on the first.
    pub fn rows(&mut self, label: &str, texts: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
        self.styled_rows(label, PLAIN, texts)
    }

    pub fn styled_rows(
        &mut self,
        label: &str,
        style: Style,
        texts: impl IntoIterator<Item = impl Display>,
    ) -> io::Result<()> {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        labels.zip(texts).try_for_each(|(label, text)| self.row(label, style, text))
    }

    fn write(&mut self, prefix: &str, style: Style, text: impl Display) -> io::Result<()> {
        let style = if self.has_colour { style } else { PLAIN };
        let indent = 2 * self.depth;
        writeln!(self.out, "{:indent$}{prefix}{style}{}{style:#}", "", printable(&text.to_string()))
    }
}
