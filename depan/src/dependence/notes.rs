//! How the address of an access is understood, in words.

use depan_ir::{LoopId, Op, Type, ValueId};
use depan_scev::{Kind, Poly, Scev, Sign};
use itertools::Itertools;

use crate::access::{Accesses, Footprint, Names};
use crate::checks::margin_text;
use crate::report::{AccessId, AddressNotes};

/// `None` if there is no such access, or it has no single address.
fn footprint_of<'s>(accesses: &'s Accesses<'_>, access: AccessId) -> Option<&'s Footprint> {
    if accesses.exists(access) { accesses.sites.main_footprint(access) } else { None }
}

/// `a[i][j + 1]`, by its shape.
pub(crate) fn reference(accesses: &Accesses<'_>, scev: &mut Scev<'_>, access: AccessId) -> Option<String> {
    let footprint = footprint_of(accesses, access)?;
    accesses.names.at(accesses.instructions[access], |names| {
        let (address, indices) = (&footprint.address, footprint.subscripts.indices().iter());
        let indices = indices.map(|index| names.in_source_terms(scev, index, address.context())).join("][");
        Some(format!("{}[{indices}]", names.expression(scev, address.base())))
    })
}

/// How often a loop repeats, in terms of the variables on entry.
pub(crate) fn backedges(accesses: &Accesses<'_>, scev: &mut Scev<'_>, id: LoopId) -> Option<String> {
    let (count, entry) = (scev.trip_count(id).total.exact()?, scev.context_before_loop(id));
    let count = scev.integer_of(count, Sign::Unsigned, &entry);
    Some(accesses.names.before(id, |names| names.in_source_terms(scev, &count, &entry)))
}

/// The first value of an induction and its step, if that does not change.
pub(crate) fn progression(accesses: &Accesses<'_>, scev: &mut Scev<'_>, phi: ValueId) -> Option<[String; 2]> {
    let expr = scev.expression(phi)?;
    let (&Kind::Recurrence(id), &[start, step]) = (scev.expr(expr).kind(), scev.expr(expr).operands()) else {
        return None;
    };
    let (entry, Op::Phi(inputs)) = (scev.context_before_loop(id), &scev.function()[phi].op) else { return None };
    let first = inputs.iter().find(|input| !scev.flow().contains(id, input.0))?.1;
    let start = matches!(scev.function()[phi].ty, Type::Int(_)).then(|| scev.integer_of(start, Sign::Signed, &entry));
    let step = scev.integer_of(step, Sign::Signed, &entry);
    Some(accesses.names.before(id, |names| {
        let mut text = |poly: &Poly| names.in_source_terms(scev, poly, &entry);
        [start.map_or_else(|| names.value(first).into(), |start| text(&start)), text(&step)]
    }))
}

pub(crate) fn notes(accesses: &Accesses<'_>, scev: &mut Scev<'_>, access: AccessId) -> AddressNotes {
    let Some(footprint) = footprint_of(accesses, access) else { return AddressNotes::default() };
    let address = &footprint.address;
    let terms = accesses.names.module.terms_at(scev.function(), scev.flow(), accesses.instructions[access]);
    let names = Names { terms: terms.as_ref(), ..accesses.names };
    let indices = footprint.subscripts.indices().iter();
    let indices: Vec<String> = indices.map(|index| names.in_source_terms(scev, index, address.context())).collect();
    let validation = validation_notes(scev, &names, footprint, &indices);
    let no_wrap = no_wrap_notes(scev, footprint, &indices);
    let main_site = accesses.sites.of(access).iter().min_by_key(|site| !site.writes());
    let pointer = main_site.and_then(|site| site.location.pointer);
    AddressNotes {
        address: pointer.and_then(|pointer| scev.simplified(pointer)).map(|expr| scev.display(expr).to_string()),
        offset: Some(names.poly(scev, address.offset())),
        reference: reference(accesses, scev, access),
        validation,
        no_wrap,
    }
}

/// For each inner dimension, whether its subscript stays in its row. `indices` has the text of each subscript.
fn validation_notes(scev: &mut Scev<'_>, names: &Names<'_>, footprint: &Footprint, indices: &[String]) -> Vec<String> {
    let (context, shape) = (footprint.address.context(), &footprint.subscripts);
    let mut notes = Vec::new();
    for (position, size) in (1..).zip(shape.dimensions()) {
        let bounds = format!("0 <= {} < {}", indices[position], names.poly(scev, size));
        let obligations = shape.obligations().iter().filter(|obligation| obligation.subscript == position);
        let checks: Option<Vec<String>> =
            obligations.map(|obligation| margin_text(scev, names, context, &obligation.margin)).collect();
        notes.push(match checks {
            Some(checks) if checks.is_empty() => format!("{bounds}: proved from the loop bounds and guards"),
            Some(checks) => format!("{bounds}: not proved; holds if {}", checks.join(" and ")),
            None => format!("{bounds}: not proved"),
        });
    }
    notes
}

/// Why the offset does not wrap, and then each subscript.
fn no_wrap_notes(scev: &mut Scev<'_>, footprint: &Footprint, indices: &[String]) -> Vec<String> {
    let address = &footprint.address;
    let mut notes = vec![match address.no_wrap(scev) {
        Some(proof) => format!("the offset does not wrap round the address space: {}", proof.source().name()),
        None => "the offset may wrap round the address space, so it is compared modulo its size".into(),
    }];
    for (index, text) in footprint.subscripts.indices().iter().zip(indices) {
        if index.as_constant().is_some() {
            continue;
        }
        for (sign, flag) in [(Sign::Unsigned, "nuw"), (Sign::Signed, "nsw")] {
            if let Some(proof) = scev.why_index_fits(address, index, sign) {
                notes.push(format!("{text} is {flag}: {}", proof.name()));
            }
        }
    }
    notes
}
