//! Accesses as JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use super::function::Location;
use super::layout::{Layout, Records};
use crate::report::Subject;
use depan_ir::lines::one_line;

/// An instruction that touches memory.
#[derive(Serialize, JsonSchema)]
pub struct Access<'a> {
    /// The same under every scope and filter.
    id: usize,
    /// `load`, `store`, `call`, `atomicrmw` and so on.
    opcode: &'a str,
    /// Its text.
    instruction: Cow<'a, str>,
    /// The id of the innermost loop around it.
    #[serde(rename = "loop")]
    in_loop: Option<usize>,
    /// Whether it may read.
    reads: bool,
    /// Whether it may write.
    writes: bool,
    /// Present if it is on a stack slot that became an SSA value. It then has no edges.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    promoted: bool,
    /// The pointer that its address is computed from.
    base: Option<&'a str>,
    /// Its size in bytes, if constant.
    size: Option<u64>,
    /// The validated shape in elements, outermost first; the outermost size is null. Empty if it is not understood.
    dimensions: &'a [Option<&'a str>],
    /// The index in each dimension.
    subscripts: &'a [Subscript<'a>],
    location: Option<Location<'a>>,
}

/// The index of an access in one dimension.
#[derive(Serialize, JsonSchema)]
struct Subscript<'a> {
    /// In the notation of LLVM's scalar evolution.
    expr: &'a str,
    /// Which of `nuw` and `nsw` the SCEV core proved.
    nowrap: &'static [&'static str],
}

/// Writes `accesses` as the inside of a list.
pub fn write(subject: &Subject<'_>, accesses: &[depan::Access], layout: Layout, out: &mut dyn Write) -> io::Result<()> {
    let (mut records, mut dimensions, mut subscripts) = (Records::new(layout, out), Vec::new(), Vec::new());
    for (id, access) in accesses.iter().enumerate() {
        dimensions.clear();
        dimensions.extend(access.subscripts.iter().map(|subscript| subscript.dimension.as_deref()));
        subscripts.clear();
        subscripts.extend(access.subscripts.iter().map(|subscript| Subscript {
            expr: &subscript.expr,
            nowrap: &["nuw", "nsw"][usize::from(!subscript.nuw)..1 + usize::from(subscript.nsw)],
        }));
        let value = &subject.function[access.instruction];
        let record = Access {
            id,
            opcode: value.opcode(),
            instruction: one_line(value.text),
            in_loop: access.in_loop,
            reads: access.reads,
            writes: access.writes,
            promoted: access.promoted,
            base: access.base.as_deref(),
            size: access.size,
            dimensions: &dimensions,
            subscripts: &subscripts,
            location: subject.location_of(access.instruction).map(Location::from),
        };
        record.write(records.start()?)?;
    }
    records.finish().map(drop)
}

impl Access<'_> {
    /// Writes what `Serialize` would, which takes twice as long since it scans each key for characters to escape.
    fn write(&self, out: &mut Vec<u8>) -> io::Result<()> {
        #[inline(always)]
        fn field(out: &mut Vec<u8>, lead: &str, value: &(impl Serialize + ?Sized)) -> serde_json::Result<()> {
            out.extend_from_slice(lead.as_bytes());
            serde_json::to_writer(out, value)
        }
        field(out, r#"{"id":"#, &self.id)?;
        field(out, r#","opcode":"#, self.opcode)?;
        field(out, r#","instruction":"#, &self.instruction)?;
        field(out, r#","loop":"#, &self.in_loop)?;
        field(out, r#","reads":"#, &self.reads)?;
        field(out, r#","writes":"#, &self.writes)?;
        if self.promoted {
            field(out, r#","promoted":"#, &true)?;
        }
        field(out, r#","base":"#, &self.base)?;
        field(out, r#","size":"#, &self.size)?;
        field(out, r#","dimensions":"#, self.dimensions)?;
        field(out, r#","subscripts":"#, self.subscripts)?;
        field(out, r#","location":"#, &self.location)?;
        out.push(b'}');
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_is_written_as_its_schema_derives() {
        for promoted in [false, true] {
            let access = Access {
                id: 7,
                opcode: "load",
                instruction: "%\"a\\b\" = load i8, ptr %p".into(),
                in_loop: Some(1),
                reads: true,
                writes: false,
                promoted,
                base: Some("%p"),
                size: None,
                dimensions: &[None, Some("5")],
                subscripts: &[Subscript { expr: "0", nowrap: &["nuw"] }],
                location: None,
            };
            let mut written = Vec::new();
            access.write(&mut written).unwrap();
            assert_eq!(String::from_utf8(written).unwrap(), serde_json::to_string(&access).unwrap());
        }
    }
}
