//! The short forms that the reports for people share.

use depan::demangle::demangled_path;
use depan::{AccessId, Analyser, Analysis, Check, CheckId, Dependence, Direction, Vector};
use depan_ir::{Frame, Function, Location, LoopId, Op, ValueId};
use itertools::Itertools;

use super::Subject;

/// The first `limit` of `items` as text, and then how many are left.
pub fn cut<T>(items: &[T], limit: usize, text: impl FnMut(&T) -> String) -> Vec<String> {
    let rest = (items.len() > limit).then(|| format!("and {} more", items.len() - limit));
    items.iter().take(limit).map(text).chain(rest).collect()
}

/// ` at loop.c:3:5`, or nothing.
pub fn at(location: Option<Location<'_>>) -> String {
    match location {
        Some(Location { file, line, column: 0, .. }) => format!(" at {file}:{line}"),
        Some(Location { file, line, column, .. }) => format!(" at {file}:{line}:{column}"),
        None => String::new(),
    }
}

/// The source's name for a value, or else the IR's.
pub fn variable(function: &Function<'_>, value: ValueId) -> String {
    function.source_name(value).unwrap_or_else(|| function.name_of(value)).into_owned()
}

/// `[1, -1]` or `[0, 4+, *]`: in each loop the distance, or its lower bound, or else the direction.
pub fn vector(vector: &Vector) -> String {
    let mut levels = vector.direction.iter().zip(&vector.distance).enumerate().map(|(level, entry)| {
        match (entry, vector.min_distance.filter(|_| vector.carrying_level() == Some(level))) {
            ((_, Some(distance)), _) => distance.to_string(),
            ((Direction::Equal, None), _) => "0".into(),
            ((Direction::Less, None), Some(least @ 2..)) => format!("{least}+"),
            ((direction, None), _) => direction.name().into(),
        }
    });
    let unless = vector.unless.iter().map(|id| format!("c{id}")).join(" and ");
    format!("[{}]{}{unless}", levels.join(", "), if unless.is_empty() { "" } else { " unless " })
}

/// The first `limit` vectors of a dependence, and why they may be too wide.
pub fn vectors(dependence: &Dependence, limit: usize) -> String {
    let reason = dependence.reason.map_or(String::new(), |reason| format!(" ({})", reason.name()));
    format!("{}{reason}", cut(&dependence.vectors, limit, vector).join(", "))
}

/// `c0 in-bounds: m <= lda`
pub fn check(id: CheckId, check: &Check) -> String {
    format!("c{id} {}: {}", check.kind.name(), check.text)
}

impl Subject<'_> {
    /// `loop 0 at grid.h:2:3, inlined at main.c:9:5`, or without debug information `loop 0 (%for.body)`.
    pub fn loop_title(&self, id: LoopId) -> String {
        match self.frames_of_loop(id).into_iter().map(|frame| at(Some(frame.location))).join(", inlined") {
            places if places.is_empty() => {
                format!("loop {} (%{})", id.index(), self.function[self.flow[id].header].name)
            }
            places => format!("loop {}{places}", id.index()),
        }
    }

    /// `#1 store a[i] (line 3)`
    pub(super) fn access_title(&self, analyser: &mut Analyser<'_>, analysis: &Analysis, id: AccessId) -> String {
        let access = &analysis[id];
        let target = self.callee(access.instruction).or_else(|| self.place_of(access.instruction)).or_else(|| {
            let terms = self.module.terms_at(self.function, self.flow, access.instruction);
            let target = analyser.reference(id).or_else(|| Some(format!("via {}", access.base.as_ref()?)))?;
            Some(if terms.is_some() { format!("{target} in the IR's terms") } else { target })
        });
        format!("#{id} {}", self.instruction_title(access.instruction, target))
    }

    /// `store a[i] (line 3)`, which takes no analysis.
    pub fn instruction_in_source(&self, instruction: ValueId) -> String {
        let by_pointer =
            || Some(format!("via {}", self.function.name_of(self.function[instruction].op.access()?.pointer)));
        self.instruction_title(
            instruction,
            self.callee(instruction).or_else(|| self.place_of(instruction)).or_else(by_pointer),
        )
    }

    /// What a load or a store touches, in the source's terms.
    pub(super) fn place_of(&self, instruction: ValueId) -> Option<String> {
        let access = self.function[instruction].op.access()?;
        self.module.terms_at(self.function, self.flow, instruction)?.place(access.pointer, access.size)
    }

    /// The opcode of an instruction, what it acts on, and its line, with the file if that is not its loop's.
    pub(super) fn instruction_title(&self, instruction: ValueId, target: Option<String>) -> String {
        let around = self.function[instruction].block.and_then(|block| self.flow.loop_of(block));
        let home = around.and_then(|id| self.frames_of_loop(id).into_iter().next()).map(|frame| frame.location);
        let line = self.frames_of(instruction).into_iter().next().map(|Frame { location, .. }| {
            match home.or_else(|| self.location()) {
                Some(home) if home.file == location.file => format!("(line {})", location.line),
                _ => format!("({}:{})", location.file.rsplit(['/', '\\']).next().unwrap_or_default(), location.line),
            }
        });
        [Some(self.function[instruction].opcode().to_owned()), target, line].into_iter().flatten().join(" ")
    }

    /// The function that an instruction calls, if it is a call.
    pub(super) fn callee(&self, instruction: ValueId) -> Option<String> {
        let Op::Call(call) = &self.function[instruction].op else { return None };
        Some(match (call.intrinsic_family(), &self.function[call.callee].op) {
            (Some(family), _) => format!("llvm.{family}"),
            (None, &Op::Global(callee)) => {
                let symbol = &self.module[callee].name;
                demangled_path(symbol).unwrap_or_else(|| symbol.to_string())
            }
            (None, Op::Constant { .. }) => "asm".into(),
            (None, _) => match self.module.terms_at(self.function, self.flow, instruction) {
                Some(terms) => format!("through {}", terms.value(call.callee).as_deref().unwrap_or("a pointer")),
                None => variable(self.function, call.callee),
            },
        })
    }
}
