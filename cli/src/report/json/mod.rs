//! The JSON document, streamed: a function's dependences are built as they are written.

mod layout;

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use depan::Options;
use depan::json::Document;
use depan::json::stream::Pieces;

use super::{Report, Stop, Subject};
use crate::diagnostic::note;
pub(super) use layout::Layout;
use layout::Records;

/// Past this many edges in one document, a note points to `--compact`.
const MANY_EDGES: u64 = 1_000_000;

pub struct Json {
    options: Options,
    compact: bool,
    layout: Layout,
    /// The edges written to the current document.
    edges: AtomicU64,
}

impl Json {
    pub fn new(options: Options, compact: bool, has_several_inputs: bool) -> Self {
        Self { options, compact, layout: Layout::for_inputs(has_several_inputs), edges: AtomicU64::new(0) }
    }
}

impl Report for Json {
    fn options_for_directives(&self) -> Option<&Options> {
        (!self.options.graph_only).then_some(&self.options)
    }

    fn begin(&self, input: &str, _: &[&depan_ir::Function<'_>], out: &mut dyn Write) -> Result<(), Stop> {
        Ok(self.layout.open(&Document::new(input, &self.options, Vec::new()), out)?)
    }

    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        let analysis = subject.analysis(&self.options);
        let pieces = Pieces::new(subject.module, subject.function, &analysis, self.compact).only(subject.chosen);
        self.layout.open_function(subject.position, &pieces.head(subject.flow), &["dependences"], out)?;
        Records::write(self.layout, out, |list| pieces.write_accesses(list))?;
        self.layout.next_list("dependences", out)?;
        let edges = Records::write(self.layout, out, |list| pieces.write_dependences(list))?;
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
