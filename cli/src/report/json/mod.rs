//! The JSON document, streamed: a function's dependences are built as they are written.

mod accesses;
mod edges;
mod function;
mod layout;
mod loops;

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use depan::Options;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;

use super::{Report, Subject};
use crate::diagnostic::note;
use crate::run::Stop;
pub(super) use layout::Layout;

/// Past this many edges in one document, a note points to `--compact`.
const MANY_EDGES: u64 = 1_000_000;

/// The memory dependences of one LLVM module.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "depan")]
struct Document<'a> {
    /// The version of this format.
    schema: u32,
    /// The path as given; `-` for standard input.
    input: &'a str,
    /// `nest`: the pairs inside one outermost loop or irreducible cycle were tested. `function`: all pairs were.
    scope: &'static str,
    /// The kinds of run-time check that were taken as true.
    assumed: Vec<&'static str>,
    /// The functions that have a body, in text order.
    functions: Vec<function::Function<'a>>,
}

pub struct Json {
    options: Options,
    compact: bool,
    layout: Layout,
    /// The edges written to the current document.
    edges: AtomicU64,
}

impl Json {
    pub fn new(options: Options, compact: bool, inputs: usize) -> Self {
        Self { options, compact, layout: Layout::for_inputs(inputs), edges: AtomicU64::new(0) }
    }
}

impl Report for Json {
    fn begin(&self, input: &str, _: &[&depan_ir::Function<'_>], out: &mut dyn Write) -> Result<(), Stop> {
        let assumed = self.options.assume.iter().map(|kind| kind.name()).collect();
        let document = Document { schema: 1, input, scope: self.options.scope.name(), assumed, functions: vec![] };
        Ok(self.layout.open(&document, out)?)
    }

    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        let (_, analysis) = subject.analyse(&self.options);
        let function = function::Function::new(subject, &analysis, self.compact);
        self.layout.open_function(subject.position, &function, &["dependences"], out)?;
        accesses::write(subject, &analysis.accesses, self.layout, out)?;
        self.layout.next_list("dependences", out)?;
        let edges = match self.compact {
            true => edges::write(analysis.known_dependences(), self.layout, out)?,
            false => edges::write(analysis.dependences(), self.layout, out)?,
        };
        self.layout.close_function(out)?;
        subject.stats.count(&[("edges", edges)]);
        self.edges.fetch_add(edges, Ordering::Relaxed);
        Ok(())
    }

    fn end(&self, input: &str, out: &mut dyn Write) -> io::Result<()> {
        self.layout.close(out)?;
        let edges = self.edges.swap(0, Ordering::Relaxed);
        if edges > MANY_EDGES && !self.compact {
            note(format!("{input} has {edges} edges; --compact groups those of which nothing is known"));
        }
        Ok(())
    }
}

/// Writes the JSON Schema of a document.
pub fn write_schema(out: &mut dyn Write) -> io::Result<()> {
    let schema = SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<Document<'_>>();
    serde_json::to_writer_pretty(&mut *out, &schema)?;
    writeln!(out)
}
