//! Each test holds a function in IR. An instruction is named by its result, or by a `; name` comment on its line.

mod assumptions;
mod loads;
mod metadata;
mod objects;
mod walks;

use depan_ir::{ControlFlow, Function, LoopId, Op, ValueId};

use super::locations::MemoryLocation;
use super::relation::Relation;
use super::{Assumption, Consequences, Memory};

struct Case<'a> {
    text: &'a str,
    function: &'a Function<'a>,
    flow: ControlFlow,
    memory: Memory,
}

fn analyse(text: &str, test: impl FnOnce(&Case<'_>)) {
    analyse_with(text, true, test);
}

fn analyse_with(text: &str, use_tbaa: bool, test: impl FnOnce(&Case<'_>)) {
    let module = depan_ir::parse(text).unwrap();
    let function = &module.functions[0];
    let flow = ControlFlow::new(function);
    let memory =
        Memory::new(&module, function, &flow, &crate::report::Options { ignore_tbaa: !use_tbaa, ..Default::default() });
    test(&Case { text, function, flow, memory });
}

impl Case<'_> {
    fn name(&self, value: ValueId) -> String {
        if let Some(name) = self.function.name_of(value).strip_prefix('%') {
            return name.into();
        }
        let written = self.function[value].text;
        let comment = self.text.lines().find_map(|line| line.trim().strip_prefix(written)?.strip_prefix(" ; "));
        comment.unwrap_or(written).into()
    }

    fn value(&self, name: &str) -> ValueId {
        self.function.instructions().find(|&value| self.name(value) == name).unwrap_or_else(|| panic!("no {name}"))
    }

    fn header(&self, within: LoopId) -> &str {
        &self.function[self.flow[within].header].name
    }

    /// The instructions of a loop.
    fn body(&self, within: LoopId) -> impl Iterator<Item = ValueId> {
        self.flow.blocks_of(within).iter().flat_map(|&block| self.function[block].instructions.iter().copied())
    }

    /// What follows if no write of a loop meets the `unwritten` loads, and some of them have these `contents`.
    fn assuming(&self, within: LoopId, unwritten: &[ValueId], contents: &[(ValueId, ValueId)]) -> Consequences<'_> {
        let is_computation = |&value: &ValueId| !matches!(self.function[value].op, Op::Load(_) | Op::Store { .. });
        let computations = self.body(within).filter(is_computation).collect();
        let assumption =
            Assumption { within, unwritten: unwritten.to_vec(), contents: contents.to_vec(), computations };
        self.memory.assuming(self.function, &self.flow, &assumption, &Default::default())
    }

    fn locations(&self, name: &str) -> Vec<&MemoryLocation> {
        let instruction = self.value(name);
        self.memory.locations().iter().filter(|location| location.instruction == instruction).collect()
    }

    /// Checks the relations of pairs. Where instructions have several locations, their distinct answers are joined.
    #[track_caller]
    fn relate(&self, expected: &[(&str, &str, &str)]) {
        for &(a, b, answer) in expected {
            let pairs = itertools::iproduct!(self.locations(a), self.locations(b));
            let answers = pairs.map(|(a, b)| {
                let relation = self.memory.relation(a.class, b.class);
                assert_eq!(relation, self.memory.relation(b.class, a.class));
                match relation {
                    Relation::Disjoint(why) => format!("{why:?}"),
                    Relation::DisjointWithin(within, _) => format!("within {}", self.header(within)),
                    Relation::MayOverlap => "may".into(),
                    Relation::Ordered => "ordered".into(),
                }
            });
            let answers: Vec<_> = itertools::Itertools::unique(answers).collect();
            assert_eq!(answers.join(", "), answer, "{a} against {b}");
        }
    }
}
