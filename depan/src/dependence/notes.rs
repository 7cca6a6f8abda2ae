//! How the address of an access is understood, in words.

use depan_ir::{LoopId, Op, Type, ValueId};
use depan_scev::{Kind, Poly, Scev, Sign};
use itertools::Itertools;

use crate::access::{Accesses, Names};
use crate::checks::margin_text;
use crate::report::AddressNotes;

/// `a[i][j + 1]`, by its shape.
pub(crate) fn reference(accesses: &Accesses<'_>, scev: &mut Scev<'_>, access: usize) -> Option<String> {
    let footprint = accesses.exists(access).then(|| accesses.sites.main_footprint(access))??;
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

pub(crate) fn notes(accesses: &Accesses<'_>, scev: &mut Scev<'_>, access: usize) -> AddressNotes {
    let Some(footprint) = accesses.exists(access).then(|| accesses.sites.main_footprint(access)).flatten() else {
        return AddressNotes::default();
    };
    let terms = accesses.names.module.terms_at(scev.function(), scev.flow(), accesses.instructions[access]);
    let (names, address) = (Names { terms: terms.as_ref(), ..accesses.names }, &footprint.address);
    let (context, shape) = (address.context(), &footprint.subscripts);
    let pointer =
        accesses.sites.of(access).iter().min_by_key(|site| !site.writes()).and_then(|site| site.location.pointer);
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
            .map(|(sign, flag)| (flag, scev.why_index_fits(address, index, sign)));
        no_wrap.extend(
            proofs.into_iter().filter_map(|(flag, proof)| Some(format!("{text} is {flag}: {}", proof?.name()))),
        );
    }
    AddressNotes {
        address: pointer.and_then(|pointer| scev.simplified(pointer)).map(|expr| scev.display(expr).to_string()),
        offset: Some(names.poly(scev, address.offset())),
        reference: reference(accesses, scev, access),
        validation,
        no_wrap,
    }
}
