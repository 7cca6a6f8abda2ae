//! The facts about a function's loads, in the form in which they are asked for.

use depan_ir::{ControlFlow, Function, LoopId, Module, Op, Ordering, ValueId};

use super::classes::Classes;
use super::clobbers::{Search, Writes, separates};
use super::nest::Nest;
use super::numbering::{self, Facts, PlainLoads, reachable_instructions};
use super::values::Values;
use super::{InvariantLoad, Relation, Touch};

/// The facts about the loads of a function.
pub(super) struct Loads {
    pub invariant: Vec<InvariantLoad>,
    pub equal: Vec<(ValueId, ValueId)>,
    values: Values,
    writes: Writes,
    plain: PlainLoads,
}

impl Loads {
    pub fn new(
        module: &Module<'_>,
        function: &Function<'_>,
        flow: &ControlFlow,
        nest: &Nest,
        classes: &Classes,
        touches: &[Touch],
    ) -> Self {
        let writes = Writes::new(function, flow, classes, touches);
        let is_plain_load = |value: ValueId| matches!(&function[value].op, Op::Load(access) if !access.volatile && access.ordering == Ordering::NotAtomic);
        let plain = (touches.iter().enumerate())
            .filter(|(_, touch)| is_plain_load(touch.instruction))
            .map(|(index, touch)| {
                (touch.instruction, (index, function[touch.instruction].block.and_then(|block| nest.loop_of(block))))
            })
            .collect();
        let search = Search::new(function, flow, nest, classes, touches, &writes);
        let Facts { values, mut repeats, throughout } = numbering::run(module, search, &plain);

        let (mut invariant, mut equal) = (Vec::new(), Vec::new());
        for load in reachable_instructions(function, flow).filter(|&value| is_plain_load(value)) {
            let mut earlier = repeats.get(&load).map(|earlier| *repeats.get(earlier).unwrap_or(earlier));
            repeats.extend(earlier.map(|earlier| (load, earlier)));
            if let Some(&throughout) = throughout.get(&load) {
                let same_as = earlier.take_if(|earlier| is_plain_load(*earlier)).unwrap_or(load);
                invariant.push(InvariantLoad { load, throughout, same_as });
            }
            equal.extend(earlier.map(|earlier| (load, earlier)));
        }
        Self { invariant, equal, values, writes, plain }
    }

    pub fn blocking_writes(
        &self,
        nest: &Nest,
        classes: &Classes,
        touches: &[Touch],
        load: ValueId,
        within: LoopId,
    ) -> Vec<usize> {
        let Some(&(index, home)) = self.plain.get(&load) else { return Vec::new() };
        let load = &touches[index];
        let address_varies =
            load.pointer.is_none_or(|pointer| nest.contains(within, self.values.varies[pointer.index()]));
        if address_varies || !nest.contains(within, home) {
            return Vec::new();
        }
        let mut blocking = Vec::new();
        for index in self.writes.within(nest, Some(within)) {
            let write = &touches[index];
            let relation = classes.relation(load.class, write.class);
            if separates(nest, relation, Some(within)) {
                continue;
            }
            if relation == Relation::Ordered || write.pointer.is_none() {
                return Vec::new();
            }
            if !self.values.misses(load, write) {
                blocking.push(index);
            }
        }
        blocking.sort_unstable();
        blocking
    }
}
