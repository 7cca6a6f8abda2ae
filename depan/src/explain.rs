//! Why a pair has the dependences that it has.

use depan_scev::{Poly, Sign};
use itertools::Itertools;

use crate::analyser::comparable;
use crate::checks::margin_text;
use crate::memory::Relation;
use crate::pairs::Overlap;
use crate::relations::Contact;
use crate::{AddressNotes, Analyser, Dependence, Direction, DistanceRange, Explanation, Reason, Witness};

impl Analyser<'_> {
    /// How the address of an access is understood. Empty if there is no such access, or it has no single address.
    pub fn notes(&mut self, access: usize) -> AddressNotes {
        let Some(footprint) = (access < self.instructions.len()).then(|| self.sites.main_footprint(access)).flatten()
        else {
            return AddressNotes::default();
        };
        let (scev, names, address) = (&mut self.scev, self.checker.names, &footprint.address);
        let (context, shape) = (address.context(), &footprint.subscripts);
        let pointer =
            self.sites.of(access).iter().min_by_key(|site| !site.writes()).and_then(|site| site.touch.pointer);
        let indices: Vec<String> =
            shape.indices().iter().map(|index| names.in_source_terms(scev, index, context)).collect();

        let mut validation = Vec::new();
        for (position, size) in (1..).zip(shape.dimensions()) {
            let bounds = format!("0 <= {} < {}", indices[position], names.poly(scev, size));
            let margins: Vec<&Poly> =
                shape.obligations().iter().filter(|open| open.subscript == position).map(|open| &open.margin).collect();
            let checks: Option<Vec<String>> =
                margins.iter().map(|margin| margin_text(scev, &names, context, margin)).collect();
            validation.push(match checks {
                Some(checks) if checks.is_empty() => format!("{bounds}: proved from the loop bounds and guards"),
                Some(checks) => format!("{bounds}: not proved; holds if {}", checks.join(" and ")),
                None => format!("{bounds}: not proved"),
            });
        }
        let mut no_wrap = vec![match address.no_wrap(scev) {
            Some(proof) => format!("the offset does not wrap round the address space: {}", proof.source().name()),
            None => "the offset may wrap round the address space, so it is compared modulo its size".into(),
        }];
        for (index, text) in shape.indices().iter().zip(&indices).filter(|(index, _)| index.as_constant().is_none()) {
            let proofs = [(Sign::Unsigned, "nuw"), (Sign::Signed, "nsw")]
                .map(|(sign, flag)| (flag, scev.index_no_wrap(address, index, sign)));
            no_wrap.extend(
                proofs
                    .into_iter()
                    .filter_map(|(flag, proof)| Some(format!("{text} is {flag}: {}", proof?.source().name()))),
            );
        }
        AddressNotes {
            address: pointer.and_then(|pointer| scev.simplified(pointer)).map(|expr| scev.display(expr).to_string()),
            offset: Some(names.poly(scev, address.offset())),
            reference: Some(format!("{}[{}]", names.expression(scev, address.base()), indices.join("]["))),
            validation,
            no_wrap,
        }
    }

    fn can_run(&self, access: usize) -> bool {
        self.layout.places.get(access).is_some_and(Option::is_some)
    }

    /// The dependences between two accesses, whatever the scope, with how they were found.
    pub fn explain(&mut self, a: usize, b: usize) -> Explanation {
        let accesses = [self.notes(a), self.notes(b)];
        if !self.can_run(a) || !self.can_run(b) {
            let test = "independent: one of them is unreachable, or on a stack slot that became an SSA value".into();
            return Explanation { accesses, test, dependences: Vec::new() };
        }
        let edges = self.test_accesses(a, b).into_iter().sorted_by_key(|edge| (edge.source != a, edge.kind));
        let dependences =
            edges.map(|edge| (edge.clone(), edge.reason.is_none().then(|| self.witness_of(&edge)).flatten())).collect();
        let mut tests = self
            .aliasing
            .contacts(&self.sites, a, b)
            .into_iter()
            .map(|(positions, contact)| self.test_name(positions, contact))
            .unique();
        Explanation {
            accesses,
            test: Some(tests.join("; ")).filter(|test| !test.is_empty()).unwrap_or_else(|| self.why_apart(a, b)),
            dependences,
        }
    }

    fn why_apart(&self, a: usize, b: usize) -> String {
        let pairs = itertools::iproduct!(self.sites.of(a), self.sites.of(b)).filter(|(x, y)| x.writes() || y.writes());
        let reasons = pairs.filter_map(|(x, y)| match self.aliasing.memory.relation(x.touch.class, y.touch.class) {
            Relation::Disjoint(why) => Some(why),
            _ => None,
        });
        format!("aliasing: independent because {}", reasons.max().map_or("neither writes", |why| why.description()))
    }

    fn test_name(&self, positions: [usize; 2], contact: Contact) -> String {
        let Some(pair) = comparable(&self.sites, &self.layout, positions, contact) else {
            return match contact.reason {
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
        let overlap = Overlap::new(&self.scev, &pair, level);
        let subject = if overlap.by_subscripts { "validated subscripts" } else { "byte offsets" };
        let laps = overlap.no_laps.map_or("modulo the address space".into(), |proof| {
            format!("which do not wrap ({})", proof.source().name())
        });
        let scope = if level == 0 {
            String::new()
        } else {
            format!(", within one iteration of the {level} outer loop(s) in which the base changes")
        };
        format!("integer solver on {subject}, {laps}{scope}")
    }

    fn witness_of(&self, edge: &Dependence) -> Option<Witness> {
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

    /// Small values at which an instance of `source` runs before one of `sink` and meets it, with the distance in each
    /// common loop in the given range. Conditions that are not affine are not taken into account.
    pub fn witness(&self, source: usize, sink: usize, distances: &[DistanceRange]) -> Option<Witness> {
        (self.can_run(source) && self.can_run(sink)).then_some(())?;
        itertools::iproduct!(self.sites.positions_of(source), self.sites.positions_of(sink)).find_map(|(x, y)| {
            let contact = self.aliasing.contact(&self.sites.all[x], &self.sites.all[y])?;
            comparable(&self.sites, &self.layout, [x, y], contact)?.witness(&self.scev, distances)
        })
    }
}
