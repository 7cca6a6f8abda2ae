//! Why a pair has the dependences that it has.

use depan_scev::Scev;
use itertools::Itertools;

use super::search::Trace;
use crate::access::{Accesses, Common};
use crate::alias::Relation;
use crate::pairs::{Pair, Test};
use crate::report::{AccessId, Dependence, Direction, DistanceRange, Reason, Witness};

pub(crate) struct Explainer<'s, 'a> {
    pub accesses: &'s Accesses<'a>,
    pub scev: &'s Scev<'a>,
}

impl Explainer<'_, '_> {
    /// The tests that decide two accesses that can run, from the `traces` of their locations.
    pub fn tests(&self, a: AccessId, b: AccessId, traces: &[Trace]) -> String {
        if traces.is_empty() {
            return self.why_apart(a, b);
        }
        let common = self.accesses.layout.common(a, b);
        traces.iter().map(|trace| describe_trace(trace, &common)).unique().join("; ")
    }

    fn why_apart(&self, a: AccessId, b: AccessId) -> String {
        let pairs = itertools::iproduct!(self.accesses.sites.of(a), self.accesses.sites.of(b))
            .filter(|(x, y)| x.writes() || y.writes());
        let reasons = pairs.filter_map(|(x, y)| {
            match self.accesses.aliasing.memory.relation(x.location.class, y.location.class) {
                Relation::Disjoint(why) => Some(why),
                _ => None,
            }
        });
        format!("aliasing: independent because {}", reasons.max().map_or("neither writes", |why| why.description()))
    }

    pub fn witness_of(&self, edge: &Dependence) -> Option<Witness> {
        edge.vectors.iter().find_map(|vector| {
            let range = |direction: &Direction| match direction {
                Direction::Less => 1..i64::MAX,
                Direction::Equal => 0..1,
                Direction::Greater => i64::MIN..0,
                Direction::Any => i64::MIN..i64::MAX,
            };
            self.witness(edge.source, edge.sink, &vector.direction.iter().map(range).collect::<Vec<_>>())
        })
    }

    pub fn witness(&self, source: AccessId, sink: AccessId, distances: &[DistanceRange]) -> Option<Witness> {
        if !self.accesses.can_run(source) || !self.accesses.can_run(sink) {
            return None;
        }
        let Accesses { sites, aliasing, .. } = self.accesses;
        itertools::iproduct!(sites.ids_of(source), sites.ids_of(sink)).find_map(|(first, second)| {
            let alias = aliasing.alias(&sites.all[first], &sites.all[second])?;
            Pair::of(self.accesses, [first, second], alias)?.witness(self.scev, distances)
        })
    }
}

/// The test of the outermost level, and then each other one with the loop from which it takes over.
fn describe_trace(trace: &Trace, common: &Common<'_>) -> String {
    let mut parts = Vec::new();
    for decision in trace.found.decisions.iter().dedup_by(|outer, inner| outer.test == inner.test) {
        let test = describe_test(decision.test);
        parts.push(match common.same_iteration(decision.level) {
            Some(id) => format!("within one iteration of loop {}, {test}", id.index()),
            None => test,
        });
    }
    if parts.is_empty() {
        parts.push(why_not_compared(trace.alias.reason).into());
    }
    if trace.found.rests_on_assumption {
        parts.push("the checks that are assumed rule out more".into());
    }
    parts.join("; ")
}

fn why_not_compared(reason: Reason) -> &'static str {
    match reason {
        Reason::Ordering => "ordering: they must stay in order whatever their addresses",
        Reason::Call => "aliasing: a call may touch memory that the other does, and does not say which bytes",
        _ => "aliasing: their bases differ and may point into one object, so the offsets cannot be compared",
    }
}

fn describe_test(test: Test) -> String {
    let text = match test {
        Test::Aliasing => "aliasing: an alias scope or TBAA separates them",
        Test::ControlFlow => "control flow: neither can run before the other",
        Test::Guards => "guards: the conditions under which they run contradict each other",
        Test::ChangingBase => "aliasing: their base may change between them, so the offsets cannot be compared",
        Test::NoBytes => "size: one of them touches no byte",
        Test::ConstantGap => "constant gap: their offsets always differ by the same number of bytes",
        Test::Divisibility => "divisibility (GCD test): no multiple of the strides closes the gap between the offsets",
        Test::Ranges => "ranges: the values that their subscripts or offsets can take do not meet",
        Test::EqualStrides => "equal strides (strong SIV test): a subscript allows only one distance",
        Test::FreeIndex => "no test: an index is data that may take one of them wherever the other is",
        Test::OutOfSteps => "no test: the solver's steps for the nest ran out",
        Test::Solver { by_subscripts, no_wrap } => {
            let subject = if by_subscripts { "validated subscripts" } else { "byte offsets" };
            return match no_wrap {
                Some(proof) => format!("integer solver on {subject}, which do not wrap ({})", proof.name()),
                None => format!("integer solver on {subject}, modulo the address space"),
            };
        }
    };
    text.into()
}
