//! A function in pieces, for a writer that lays out the lines itself. Together they are what `Serialize` gives, but
//! they are written faster.

use std::collections::hash_map::Entry;
use std::io;
use std::sync::Arc;

use depan_ir::{ControlFlow, Module};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::accesses::Access;
use super::edges::Dependence;
use super::function::Function;
use super::subject::Subject;
use crate::dependence::Analysis;
use crate::report::AccessId;

/// How many distinct endings of an edge keep their text.
const CACHE_SIZE: usize = 4096;

/// The inside of an open JSON list.
pub trait List {
    /// Where the text of the next element goes.
    fn next_element(&mut self) -> io::Result<&mut Vec<u8>>;
}

/// A function whose last two fields, `accesses` and `dependences`, are written apart from the rest.
pub struct Pieces<'a> {
    subject: Subject<'a>,
    compact: bool,
    /// By loop, whether it is written. `None` if all are.
    chosen: Option<&'a [bool]>,
}

impl<'a> Pieces<'a> {
    /// `analysis` is that of `function`. With `compact`, the pairs of which nothing is known are grouped.
    pub fn new(
        module: &'a Module<'a>,
        function: &'a depan_ir::Function<'a>,
        analysis: &'a Analysis,
        compact: bool,
    ) -> Self {
        Self { subject: Subject { module, function, analysis }, compact, chosen: None }
    }

    /// Leaves out the loops that are not chosen, and the dependences with an end outside those that are.
    #[must_use]
    pub fn only(self, chosen: Option<&'a [bool]>) -> Self {
        Self { chosen, ..self }
    }

    /// The function with those two lists empty.
    pub fn head(&self, flow: &ControlFlow) -> impl Serialize {
        let mut head = Function::head(self.subject, flow, self.compact);
        head.loops.retain(|listed| self.chosen.is_none_or(|chosen| chosen[listed.id]));
        head
    }

    /// Writes the elements of `accesses`.
    pub fn write_accesses(&self, list: &mut impl List) -> io::Result<()> {
        Access::all(self.subject).try_for_each(|access| write_access(&access, list.next_element()?))
    }

    /// Writes the elements of `dependences`.
    pub fn write_dependences(&self, list: &mut impl List) -> io::Result<()> {
        let analysis = self.subject.analysis;
        let is_chosen = |edge: &crate::report::Dependence| {
            let is_in =
                |chosen: &[bool], access: AccessId| analysis[access].in_loop.is_some_and(|id| chosen[id.index()]);
            self.chosen.is_none_or(|chosen| is_in(chosen, edge.source) && is_in(chosen, edge.sink))
        };
        match self.compact {
            true => write_edges(analysis.known_dependences().filter(is_chosen), list),
            false => write_edges(analysis.dependences().filter(is_chosen), list),
        }
    }
}

/// `Serialize` takes twice as long, since it scans each key for characters to escape.
fn write_access(access: &Access<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    #[inline(always)]
    fn field(out: &mut Vec<u8>, lead: &str, value: &(impl Serialize + ?Sized)) -> serde_json::Result<()> {
        out.extend_from_slice(lead.as_bytes());
        serde_json::to_writer(out, value)
    }
    field(out, r#"{"id":"#, &access.id)?;
    field(out, r#","opcode":"#, access.opcode)?;
    field(out, r#","instruction":"#, &access.instruction)?;
    field(out, r#","loop":"#, &access.in_loop)?;
    field(out, r#","reads":"#, &access.reads)?;
    field(out, r#","writes":"#, &access.writes)?;
    if access.promoted {
        field(out, r#","promoted":"#, &true)?;
    }
    field(out, r#","base":"#, &access.base)?;
    field(out, r#","size":"#, &access.size)?;
    field(out, r#","dimensions":"#, &access.dimensions)?;
    field(out, r#","subscripts":"#, &access.subscripts)?;
    field(out, r#","location":"#, &access.location)?;
    out.push(b'}');
    Ok(())
}

/// Millions of edges share their vectors and differ only in their two ids, so the text that follows those is serialized
/// once and kept.
fn write_edges(dependences: impl Iterator<Item = crate::report::Dependence>, list: &mut impl List) -> io::Result<()> {
    let mut endings = FxHashMap::default();
    for crate::report::Dependence { source, sink, kind, reason, vectors } in dependences {
        if endings.len() == CACHE_SIZE {
            endings.clear();
        }
        // An entry keeps its vectors alive, so no others can take their address.
        let (_, ending) = match endings.entry((kind, reason, Arc::as_ptr(&vectors))) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let mut text = serde_json::to_vec(&Dependence::new([AccessId::new(0); 2], kind, reason, &vectors))?;
                text.drain(..br#"{"source":0,"sink":0"#.len());
                new.insert((vectors, text))
            }
        };
        let out = list.next_element()?;
        out.extend_from_slice(br#"{"source":"#);
        out.extend_from_slice(itoa::Buffer::new().format(source.index()).as_bytes());
        out.extend_from_slice(br#","sink":"#);
        out.extend_from_slice(itoa::Buffer::new().format(sink.index()).as_bytes());
        out.extend_from_slice(ending);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_is_written_as_its_schema_derives() {
        let text = r#"define void @f(ptr %p) {
            %slot = alloca i8
            %"a\5Cb" = load i8, ptr %p
            store i8 0, ptr %slot
            ret void
        }"#;
        let module = depan_ir::parse(text).unwrap();
        let function = &module.functions[0];
        let analysis = &crate::analyse(&module, function, &Default::default());
        let accesses: Vec<_> = Access::all(Subject { module: &module, function, analysis }).collect();
        assert!(matches!(accesses[..], [Access { promoted: false, .. }, Access { promoted: true, .. }]));
        for access in accesses {
            let mut written = Vec::new();
            write_access(&access, &mut written).unwrap();
            assert_eq!(String::from_utf8(written).unwrap(), serde_json::to_string(&access).unwrap());
        }
    }
}
