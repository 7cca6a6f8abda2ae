//! `depan delin`: how each address in a loop is understood.

use std::io::{self, Write};

use depan::{Access, AddressNotes, Options};
use depan_ir::lines::one_line;
use itertools::Itertools;

use super::notation::at;
use super::page::{PLAIN, Page};
use super::{Report, Stop, Subject};

pub struct Delin {
    pub options: Options,
}

impl Report for Delin {
    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        if subject.flow.loop_count() == 0 {
            return Ok(());
        }
        let (mut analyser, analysis) = subject.analyse(&self.options);
        let mut page = Page::new(out);
        page.heading(0, format!("{}{}", subject.title(), at(subject.location())))?;
        for (id, access) in analysis.access_ids().zip(&analysis.accesses) {
            if access.in_loop.is_some() && !access.promoted {
                page.heading(1, subject.access_title(&mut analyser, &analysis, id))?;
                write_address(&mut page, subject, access, &analyser.notes(id))?;
            }
        }
        Ok(page.blank()?)
    }
}

/// Writes the way from an access's instruction to its subscripts.
pub(super) fn write_address(
    page: &mut Page<'_>,
    subject: &Subject<'_>,
    access: &Access,
    notes: &AddressNotes,
) -> io::Result<()> {
    page.row("instruction", PLAIN, one_line(subject.function[access.instruction].text))?;
    page.rows("address", &notes.address)?;
    page.rows("base", &access.base)?;
    page.rows("byte offset", &notes.offset)?;
    let sizes = access.subscripts.iter().map(|subscript| subscript.dimension.as_deref().unwrap_or(""));
    let shape = match (sizes.map(|size| format!("[{size}]")).join(""), access.size) {
        (dimensions, _) if dimensions.is_empty() => "not known".into(),
        (dimensions, Some(size)) => format!("{dimensions}, accessed {size} bytes at a time"),
        (dimensions, None) => dimensions,
    };
    page.row("shape", PLAIN, shape)?;
    let subscripts = access.subscripts.iter().map(|subscript| {
        let proofs = [("nuw", subscript.nuw), ("nsw", subscript.nsw)];
        let proofs = proofs.iter().filter_map(|&(flag, is_proved)| is_proved.then_some(flag));
        [subscript.expr.as_str()].into_iter().chain(proofs).join(" ")
    });
    page.rows("subscripts", subscripts)?;
    page.rows("validation", &notes.validation)?;
    page.rows("no-wrap", &notes.no_wrap)
}
