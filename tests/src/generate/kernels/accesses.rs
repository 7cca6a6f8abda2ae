//! Statements that touch memory: plain, ordered, and inside callees.

use super::{ARRAYS, SOURCE, TABLE, Writer, argument, index};
use crate::generate::builder::{Ty, Val};

/// The elements in a row, which is more than any inner loop reaches.
const PITCH: i32 = 40;

/// Each has the attributes that LLVM would infer, and takes a pointer to an element.
const CALLEES: &[(&str, &str, &str)] = &[
    ("pure", "nosync memory(none)", "ret i32 7"),
    ("peek", "nosync memory(argmem: read)", "%x = load i32, ptr %p\n  ret i32 %x"),
    (
        "bump",
        "nosync memory(argmem: readwrite)",
        "%x = load i32, ptr %p\n  %y = mul i32 %x, 3\n  store i32 %y, ptr %p\n  ret i32 %x",
    ),
    (
        "draw",
        "nosync memory(readwrite, argmem: none, inaccessiblemem: none)",
        "%x = load i32, ptr @state\n  %y = mul i32 %x, 5\n  store i32 %y, ptr @state\n  ret i32 %y",
    ),
    ("poll", "memory(argmem: readwrite, inaccessiblemem: readwrite)", "%x = load volatile i32, ptr %p\n  ret i32 %x"),
    ("acquire", "memory(argmem: readwrite)", "%x = load atomic i32, ptr %p acquire, align 4\n  ret i32 %x"),
];

const TYPES: &str = r#"!100 = !{!"C"}
!101 = !{!"char", !100, i64 0}
!102 = !{!"int", !101, i64 0}
!103 = !{!"float", !101, i64 0}
!110 = !{!102, !102, i64 0}
!111 = !{!103, !103, i64 0}
!112 = !{!101, !101, i64 0}"#;

const DUMMIES: &str = r#"!101 = !{!"dummy arg data", !100, i64 0}
!102 = !{!"dummy arg data/x", !101, i64 0}
!103 = !{!"dummy arg data/y", !101, i64 0}
!104 = !{!"dummy arg data/z", !101, i64 0}
!110 = !{!102, !102, i64 0}
!111 = !{!103, !103, i64 0}
!112 = !{!104, !104, i64 0}"#;

const SCOPES: &str = "declare void @llvm.experimental.noalias.scope.decl(metadata)
!100 = distinct !{!100}
!101 = distinct !{!101, !100}
!110 = !{!101}";

/// The alias metadata of a program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tagging {
    None,
    /// The arrays are of `int`, `float` and `char`.
    Types,
    /// Each array has the tag of a Fortran dummy of this function.
    OwnDummies,
    /// Each access has the tag of some dummy of an inlined procedure, as if it came from a call of its own.
    InlinedDummies,
    /// Loads are in a scope that stores are outside of. A run may break that promise.
    Scopes,
}

/// Where the open loops are.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub column: Val,
    pub row: Option<Val>,
    /// The address of `column` in the first array, if the loop counts with that.
    pub cursor: Option<Val>,
}

pub(super) struct Arrays {
    pub bases: [Val; ARRAYS],
    pub is_exclusive: [bool; ARRAYS],
    pub tagging: Tagging,
    /// The chance, in percent, that a statement is about order, and that it is a call.
    ordering: u32,
    calling: u32,
}

impl Arrays {
    pub fn declare(writer: &mut Writer) -> Self {
        use Tagging::*;
        let tagging = writer.pick(&[None, None, None, None, None, Types, OwnDummies, InlinedDummies, Scopes]);
        let are_loaded = tagging == InlinedDummies || tagging != None && writer.percent(40);
        let exclusive = if tagging == None { writer.pick(&[0, 60, 100, 100]) } else { 0 };
        let base = |position| {
            if are_loaded {
                let table = argument(TABLE);
                let cell =
                    writer.code.instruction(Ty::Ptr, format_args!("getelementptr ptr, {table:#}, i64 {position}"));
                writer.code.instruction(Ty::Ptr, format_args!("load ptr, {cell:#}"))
            } else if tagging == None && writer.percent(15) {
                writer.code.declare(format!("@array{position} = global [8192 x i64] zeroinitializer"));
                writer
                    .code
                    .instruction(Ty::Ptr, format_args!("getelementptr inbounds i64, ptr @array{position}, i64 4096"))
            } else {
                argument(position)
            }
        };
        let bases = std::array::from_fn(base);
        match tagging {
            None => {}
            Types => writer.code.declare(TYPES),
            OwnDummies => writer.code.declare(format!("!100 = !{{!\"Flang function root nest\"}}\n{DUMMIES}")),
            InlinedDummies => writer.code.declare(format!("!100 = !{{!\"Flang function root _QPstep\"}}\n{DUMMIES}")),
            Scopes => writer.code.declare(SCOPES),
        }
        let is_exclusive = std::array::from_fn(|_| writer.percent(exclusive));
        let (ordering, calling) = if writer.percent(30) { writer.pick(&[(50, 0), (0, 50), (40, 60)]) } else { (0, 0) };
        Self { bases, is_exclusive, tagging, ordering, calling }
    }

    /// Whether the promises of the program let an argument point into the first array.
    pub fn may_overlap_first(&self, position: usize) -> bool {
        let types_allow = match self.tagging {
            Tagging::Types => position == 2,
            tagging => tagging != Tagging::OwnDummies,
        };
        position < ARRAYS && !self.is_exclusive[0] && !self.is_exclusive[position] && types_allow
    }

    /// Starts a new instance of the alias scope, now and then.
    pub fn may_declare_scope(&self, writer: &mut Writer) {
        if self.tagging == Tagging::Scopes && writer.percent(70) {
            writer.code.effect("call void @llvm.experimental.noalias.scope.decl(metadata !110)");
        }
    }

    fn address(&self, writer: &mut Writer, array: usize, at: Position) -> Val {
        let cursor = if array == 0 { at.cursor } else { None };
        let scale = if at.row.is_some() {
            writer.pick(&[1, 1, 1, 1, 1, 0])
        } else {
            writer.pick(&[1, 1, 1, 1, 1, 2, 2, -1, 0])
        };
        let shifts: &[i32] = if at.row.is_some() { &[0, 0, 1, -1] } else { &[0, 0, 0, 0, 1, 1, -1, -1, 2, -2, 3, 4] };
        let mut subscript = index(writer.pick(shifts));
        if cursor.is_none() {
            let scaled = writer.code.binary("mul", " nsw", at.column, index(scale));
            subscript = writer.code.binary("add", " nsw", scaled, subscript);
        }
        if let Some(row) = at.row
            && writer.percent(90)
        {
            let shift = index(writer.pick(&[0, 0, 1, -1]));
            let row = writer.code.binary("add", " nsw", row, shift);
            let start = writer.code.binary("mul", " nsw", row, index(PITCH));
            subscript = writer.code.binary("add", " nsw", subscript, start);
        }
        if writer.percent(6) {
            let data = writer.condition(1);
            let bit = writer.code.resize(data, 64, "zext");
            subscript = writer.code.binary("add", " nsw", subscript, bit);
        }
        let element = writer.element;
        let base = cursor.or(self.bases.get(array).copied()).unwrap_or(argument(SOURCE));
        writer.code.instruction(Ty::Ptr, format_args!("getelementptr inbounds {element}, {base:#}, {subscript:#}"))
    }

    /// An address in one of the arrays, and the metadata for an access to it.
    fn element(&self, writer: &mut Writer, at: Position, writes: bool) -> (Val, String) {
        let array = writer.pick(&[0, 0, 0, 1, 1, 2]);
        let tags = match self.tagging {
            Tagging::Types | Tagging::OwnDummies => format!(", !tbaa !11{array}"),
            Tagging::InlinedDummies => format!(", !tbaa !11{}", writer.rng.u32(..3)),
            Tagging::Scopes if writer.percent(80) => {
                format!(", !{} !110", if writes { "noalias" } else { "alias.scope" })
            }
            _ => String::new(),
        };
        (self.address(writer, array, at), tags)
    }

    /// Reads the array that nothing writes.
    pub fn read_source(&self, writer: &mut Writer, at: Position) -> Val {
        let element = writer.element;
        let pointer = self.address(writer, SOURCE, at);
        let value = writer.code.instruction(element, format_args!("load {element}, {pointer:#}"));
        writer.share(value)
    }

    pub fn store(&self, writer: &mut Writer, at: Position, value: Val) {
        let (pointer, tags) = self.element(writer, at, true);
        writer.code.effect(format_args!("store {value:#}, {pointer:#}{tags}"));
    }

    pub fn statement(&self, writer: &mut Writer, at: Position) {
        if writer.percent(self.ordering) {
            self.ordered(writer, at);
        } else if writer.percent(self.calling) {
            self.call(writer, at);
        } else if writer.percent(50) {
            let value = writer.expression();
            self.store(writer, at, value);
        } else {
            let (element, (pointer, tags)) = (writer.element, self.element(writer, at, false));
            let value = writer.code.instruction(element, format_args!("load {element}, {pointer:#}{tags}"));
            writer.share(value);
        }
    }

    /// An element, or one of two globals.
    fn cell(&self, writer: &mut Writer, at: Position) -> String {
        if self.tagging == Tagging::None && writer.percent(50) {
            return self.element(writer, at, true).0.to_string();
        }
        let name = writer.pick(&["@flag", "@port"]);
        writer.code.declare(format!("{name} = global i64 0"));
        name.into()
    }

    fn ordered(&self, writer: &mut Writer, at: Position) {
        let cell = self.cell(writer, at);
        let value = writer.value();
        let value = writer.code.resize(value, 32, "");
        let read = match writer.rng.u32(..12) {
            0 | 1 => format!("load volatile i32, ptr {cell}"),
            2..=4 => {
                format!("load atomic i32, ptr {cell} {}, align 4", writer.pick(&["monotonic", "monotonic", "acquire"]))
            }
            5 => format!("atomicrmw add ptr {cell}, {value:#} monotonic"),
            6 => return writer.code.effect(format_args!("store volatile {value:#}, ptr {cell}")),
            7 => {
                let ordering = writer.pick(&["unordered", "monotonic", "release"]);
                return writer.code.effect(format_args!("store atomic {value:#}, ptr {cell} {ordering}, align 4"));
            }
            8 => return writer.code.effect("fence seq_cst"),
            9 => {
                writer
                    .code
                    .declare("declare void @round(i32) nosync nounwind willreturn memory(inaccessiblemem: write)");
                return writer.code.effect(format_args!("call void @round({value:#}) strictfp"));
            }
            _ => {
                writer.code.declare("declare double @sqrt(double) nosync nounwind willreturn memory(none)");
                let root = writer.code.instruction(Ty::Double, "call double @sqrt(double 2.0) strictfp");
                let results = argument(super::RESULTS);
                let column = at.column;
                let pointer = writer
                    .code
                    .instruction(Ty::Ptr, format_args!("getelementptr [64 x i64], {results:#}, i64 -8, {column:#}"));
                return writer.code.effect(format_args!("store {root:#}, {pointer:#}"));
            }
        };
        let value = writer.code.instruction(Ty::Int(32), read);
        writer.share(value);
    }

    fn call(&self, writer: &mut Writer, at: Position) {
        if writer.percent(8) {
            return call_that_may_stop(writer);
        }
        let ((name, attributes, body), cell) = (writer.pick(CALLEES), self.cell(writer, at));
        writer.code.declare("@state = global i32 0");
        writer.code.declare(format!("define i32 @{name}(ptr %p) nounwind willreturn {attributes} {{\n  {body}\n}}"));
        let value = writer.code.instruction(Ty::Int(32), format_args!("call i32 @{name}(ptr {cell})"));
        writer.share(value);
    }
}

pub(super) fn call_that_may_stop(writer: &mut Writer) {
    writer.code.declare("declare void @may_stop() nosync memory(none)");
    writer.code.effect("call void @may_stop()");
}
