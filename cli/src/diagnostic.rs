//! Errors and notes, on standard error.

use std::fmt::Display;
use std::io::Write;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use depan_ir::ParseError;
use depan_ir::lines::{BOM, LINE_ENDS};

use crate::names::printable;

/// How many bytes of a source line are quoted on each side of a fault.
const CONTEXT: usize = 200;

/// Why an input, or the output, could not be handled.
#[derive(Clone, Debug)]
pub struct Failure {
    message: String,
    place: Option<Box<Place>>,
    help: Option<String>,
    /// What another program said.
    quotation: String,
}

#[derive(Clone, Debug)]
struct Place {
    /// `file:line:column`
    origin: String,
    line: usize,
    excerpt: String,
    span: Range<usize>,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), place: None, help: None, quotation: String::new() }
    }

    /// A fault in `text`, the contents of `file`.
    pub fn located(file: &str, text: &str, error: &ParseError) -> Self {
        let start = error.span.start;
        let before = text[text.ceil_char_boundary(start.saturating_sub(CONTEXT))..start].rsplit(LINE_ENDS).next();
        let rest = text[start..text.floor_char_boundary(start + CONTEXT)].split(LINE_ENDS).next().unwrap_or("");
        let (fault, after) = rest.split_at(error.span.len().min(rest.len()));
        let [before, fault, after] = [before.unwrap_or("").trim_start_matches(BOM), fault, after].map(printable);
        let place = Place {
            origin: format!("{file}:{}:{}", error.line, error.column),
            line: error.line as usize,
            excerpt: format!("{before}{fault}{after}\n"),
            span: before.len()..before.len() + fault.len(),
        };
        Self { place: Some(Box::new(place)), ..Self::new(&error.message) }
    }

    /// What it says first, without a place or help.
    pub fn into_message(self) -> String {
        self.message
    }

    /// Puts what it is about before its message.
    pub fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// Replaces a text in what another program wrote, such as the name of a temporary copy.
    pub fn replacing(self, old: &str, new: &str) -> Self {
        Self { quotation: self.quotation.replace(old, new), ..self }
    }

    /// Adds what to do about it.
    pub fn help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// Adds what another program wrote, to be shown first and as it is.
    pub fn quoting(self, output: &[u8]) -> Self {
        Self { quotation: String::from_utf8_lossy(output).into_owned(), ..self }
    }

    /// Prints it.
    pub fn report(&self) {
        for line in self.quotation.lines() {
            _ = writeln!(anstream::stderr(), "{}", printable(line));
        }
        let origin = self.place.as_ref().map_or(String::new(), |place| format!("{}: ", place.origin));
        let title = printable(&format!("{origin}{}", self.message)).into_owned();
        let snippet = self.place.as_ref().map(|place| {
            Snippet::source(&place.excerpt)
                .line_start(place.line)
                .annotation(AnnotationKind::Primary.span(place.span.clone()))
        });
        let help = self.help.as_deref().map(|help| Level::HELP.message(printable(help)));
        show(Group::with_title(Level::ERROR.primary_title(title)).elements(snippet).elements(help));
    }
}

/// Prints something that the user should know, and that is not an error.
pub fn note(message: impl Display) {
    show(Group::with_title(Level::NOTE.primary_title(printable(&message.to_string()))));
}

fn show(group: Group<'_>) {
    // If standard error is closed, there is nowhere to say so.
    let _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group]));
}
