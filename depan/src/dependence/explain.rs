//! Why a pair has the dependences that it has.

use depan_scev::Scev;
use itertools::Itertools;

use crate::access::{Accesses, AliasResult};
use crate::alias::Relation;
use crate::pairs::{Overlap, Pair};
use crate::report::{Dependence, Direction, DistanceRange, Reason, Witness};

pub(crate) struct Explainer<'s, 'a> {
    pub accesses: &'s Accesses<'a>,
    pub scev: &'s Scev<'a>,
}

impl Explainer<'_, '_> {
    /// The tests that decide two accesses that can run.
    pub fn tests(&self, a: usize, b: usize) -> String {
        let aliases = self.accesses.aliases(a, b);
        if aliases.is_empty() {
            return self.why_apart(a, b);
        }
        aliases.into_iter().map(|(positions, alias)| self.test_name(positions, alias)).unique().join("; ")
    }

    fn why_apart(&self, a: usize, b: usize) -> String {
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

    fn test_name(&self, positions: [usize; 2], alias: AliasResult) -> String {
        let Some(pair) = Pair::of(self.accesses, positions, alias) else {
            return match alias.reason {
                Reason::Ordering => "ordering: they must stay in order whatever their addresses",
                Reason::Call => "aliasing: a call may touch memory that the other does, and does not say which bytes",
                _ => "aliasing: their bases differ and may point into one object, so the offsets cannot be compared",
            }
            .into();
        };
        let blocks = pair.sides.each_ref().map(|side| side.context.block());
        let fixed = |level: &usize| {
            self.scev.is_same_at(pair.sides[0].address.base(), blocks, pair.common.same_iteration(*level))
        };
        let Some(level) = (0..=pair.common.last_level()).find(fixed) else {
            return "aliasing: their base may change between them, so the offsets cannot be compared".into();
        };
        let overlap = Overlap::new(self.scev, &pair, level);
        let subject = if overlap.by_subscripts { "validated subscripts" } else { "byte offsets" };
        let wraps = overlap
            .no_wrap
            .map_or("modulo the address space".into(), |proof| format!("which do not wrap ({})", proof.name()));
        let scope = if level == 0 {
            String::new()
        } else {
            format!(", within one iteration of the {level} outer loop(s) in which the base changes")
        };
        format!("integer solver on {subject}, {wraps}{scope}")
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

    pub fn witness(&self, source: usize, sink: usize, distances: &[DistanceRange]) -> Option<Witness> {
        (self.accesses.can_run(source) && self.accesses.can_run(sink)).then_some(())?;
        itertools::iproduct!(self.accesses.sites.positions_of(source), self.accesses.sites.positions_of(sink)).find_map(
            |(x, y)| {
                let alias = self.accesses.aliasing.alias(&self.accesses.sites.all[x], &self.accesses.sites.all[y])?;
                Pair::of(self.accesses, [x, y], alias)?.witness(self.scev, distances)
            },
        )
    }
}
