//! Accesses as JSON.

use std::borrow::Cow;

use depan_ir::LoopId;
use depan_ir::lines::one_line;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::subject::{Location, Subject};
use crate::report::AccessId;

/// An instruction that touches memory.
#[derive(Serialize, JsonSchema)]
pub struct Access<'a> {
    /// The same under every scope and filter.
    pub id: AccessId,
    /// `load`, `store`, `call`, `atomicrmw` and so on.
    pub opcode: &'a str,
    /// Its text.
    pub instruction: Cow<'a, str>,
    /// The id of the innermost loop around it.
    #[serde(rename = "loop")]
    pub in_loop: Option<usize>,
    /// Whether it may read.
    pub reads: bool,
    /// Whether it may write.
    pub writes: bool,
    /// Present if it is on a stack slot that became an SSA value. It then has no edges.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub promoted: bool,
    /// The pointer that its address is computed from.
    pub base: Option<&'a str>,
    /// Its size in bytes, if constant.
    pub size: Option<u64>,
    /// The validated shape in elements, outermost first; the outermost size is null. Empty if it is not understood.
    #[schemars(with = "Vec<Option<String>>")]
    pub dimensions: Dimensions<'a>,
    /// The index in each dimension.
    #[schemars(with = "Vec<Subscript<'a>>")]
    pub subscripts: Subscripts<'a>,
    pub location: Option<Location<'a>>,
}

/// The index of an access in one dimension.
#[derive(Serialize, JsonSchema)]
struct Subscript<'a> {
    /// In the notation of LLVM's scalar evolution.
    expr: &'a str,
    /// Which of `nuw` and `nsw` the SCEV core proved.
    nowrap: &'static [&'static str],
}

pub struct Dimensions<'a>(&'a [crate::report::Subscript]);

impl Serialize for Dimensions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|subscript| &subscript.dimension))
    }
}

pub struct Subscripts<'a>(&'a [crate::report::Subscript]);

impl Serialize for Subscripts<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|subscript| Subscript {
            expr: &subscript.expr,
            nowrap: &["nuw", "nsw"][usize::from(!subscript.nuw)..1 + usize::from(subscript.nsw)],
        }))
    }
}

impl<'a> Access<'a> {
    pub(super) fn all(subject: Subject<'a>) -> impl Iterator<Item = Self> {
        let mut locate = subject.module.locator();
        subject.analysis.access_ids().map(move |id| {
            let access = &subject.analysis[id];
            let value = &subject.function[access.instruction];
            Self {
                id,
                opcode: value.opcode(),
                instruction: one_line(value.text),
                in_loop: access.in_loop.map(LoopId::index),
                reads: access.reads,
                writes: access.writes,
                promoted: access.promoted,
                base: access.base.as_deref(),
                size: access.size,
                dimensions: Dimensions(&access.subscripts),
                subscripts: Subscripts(&access.subscripts),
                location: value.location.and_then(&mut locate).map(Location::from),
            }
        })
    }
}

/// A list that is built as it is serialized.
pub(super) enum Accesses<'a> {
    Empty,
    Of(Subject<'a>),
}

impl Serialize for Accesses<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Empty => serializer.collect_seq(None::<Access<'_>>),
            Self::Of(subject) => serializer.collect_seq(Access::all(subject)),
        }
    }
}
