//! What the SCEV core says of one function, as data for both layouts.

use std::borrow::Cow;

use depan_ir::lines::one_line;
use depan_ir::{BlockId, LoopId, Op, ValueId};
use depan_scev::{Disposition, ExitCount, ExprId, Int, Scev};
use serde::{Serialize, Serializer};

#[derive(Serialize)]
pub struct Facts<'a> {
    pub name: &'a str,
    pub values: Vec<Value<'a>>,
    pub loops: Vec<Loop<'a>>,
}

#[derive(Serialize)]
pub struct Value<'a> {
    pub name: Cow<'a, str>,
    pub instruction: Cow<'a, str>,
    #[serde(rename = "loop")]
    pub in_loop: Option<usize>,
    pub width: u32,
    pub expr: String,
    #[serde(serialize_with = "as_strings")]
    pub unsigned_range: (Int, Int),
    #[serde(serialize_with = "as_strings")]
    pub signed_range: (Int, Int),
    pub exit_value: Option<String>,
    /// Innermost loop first.
    pub dispositions: Vec<Behaviour>,
}

#[derive(Serialize)]
pub struct Behaviour {
    #[serde(rename = "loop")]
    pub in_loop: usize,
    pub kind: BehaviourKind,
}

/// The names of the variants are those that LLVM prints.
#[derive(Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BehaviourKind {
    Invariant,
    Computable,
    Variant,
}

#[derive(Serialize)]
pub struct Loop<'a> {
    pub id: usize,
    pub header: &'a str,
    pub backedge_taken_count: Option<Count>,
    pub constant_max_count: Option<Count>,
    pub symbolic_max_count: Option<Count>,
    pub exits: Vec<Exit<'a>>,
}

#[derive(Serialize)]
pub struct Exit<'a> {
    pub block: &'a str,
    pub count: Option<Count>,
    pub symbolic_max_count: Option<Count>,
}

/// An unsigned number of backedges.
pub enum Count {
    Constant { value: Int, width: u32 },
    Symbolic(String),
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Constant { value, .. } => serializer.collect_str(value),
            Self::Symbolic(text) => serializer.serialize_str(text),
        }
    }
}

/// Numbers of any width are strings, which every JSON reader keeps exact.
fn as_strings<S: Serializer>((least, greatest): &(Int, Int), serializer: S) -> Result<S::Ok, S::Error> {
    [least.to_string(), greatest.to_string()].serialize(serializer)
}

impl<'a> Facts<'a> {
    pub fn gather(scev: &mut Scev<'a>) -> Self {
        let (function, flow) = (scev.function(), scev.flow());
        let listed = function.instructions().filter(|&id| !function[id].promoted);
        let listed =
            listed.filter(|&id| !matches!(function[id].op, Op::ICmp { .. }) && function[id].opcode() != "fcmp");
        Self {
            name: &function.name,
            values: listed.filter_map(|id| Value::gather(scev, id)).collect(),
            loops: flow.loop_ids().map(|id| Loop::gather(scev, id)).collect(),
        }
    }
}

impl<'a> Value<'a> {
    fn gather(scev: &mut Scev<'a>, id: ValueId) -> Option<Self> {
        let function = scev.function();
        let description = scev.describe(id)?;
        let dispositions = description.dispositions.iter().map(|&(id, disposition)| Behaviour {
            in_loop: id.index(),
            kind: match disposition {
                Disposition::Invariant => BehaviourKind::Invariant,
                Disposition::Computable => BehaviourKind::Computable,
                Disposition::Variant => BehaviourKind::Variant,
            },
        });
        Some(Self {
            name: function.name_of(id),
            instruction: one_line(function[id].text),
            in_loop: description.dispositions.first().map(|(id, _)| id.index()),
            width: scev.expr(description.expr).width(),
            dispositions: dispositions.collect(),
            expr: description.text,
            unsigned_range: description.unsigned,
            signed_range: description.signed,
            exit_value: description.exit_value.map(|expr| scev.display(expr).to_string()),
        })
    }
}

impl<'a> Loop<'a> {
    fn gather(scev: &mut Scev<'a>, id: LoopId) -> Self {
        let (function, trip_count, constant_max) = (scev.function(), scev.trip_count(id), scev.constant_max_count(id));
        let count = |expr: Option<ExprId>| expr.map(|expr| Count::of(scev, expr));
        let exit = |&(block, exit): &(BlockId, ExitCount)| Exit {
            block: &function[block].name,
            count: count(exit.exact()),
            symbolic_max_count: count(exit.limit()),
        };
        let width = trip_count.total.limit().map(|limit| scev.expr(limit).width());
        Self {
            id: id.index(),
            header: &function[scev.flow()[id].header].name,
            backedge_taken_count: count(trip_count.total.exact()),
            constant_max_count: constant_max.zip(width).map(|(value, width)| Count::Constant { value, width }),
            symbolic_max_count: count(trip_count.total.limit()),
            exits: trip_count.exits.iter().map(exit).collect(),
        }
    }
}

impl Count {
    fn of(scev: &Scev<'_>, id: ExprId) -> Self {
        let width = scev.expr(id).width();
        match scev.expr(id).kind() {
            depan_scev::Kind::Constant(value) => Self::Constant { value: value.wrap_unsigned(width), width },
            _ => Self::Symbolic(scev.display(id).to_string()),
        }
    }
}
