//! Everything that the core says of a function, filed by the moment at which it can be checked.

use std::collections::BTreeSet;
use std::sync::Arc;

use depan_ir::ValueId;
use depan_scev::symbolic::{Fact, Interval};
use depan_scev::{Description, ExprId, Int, Kind, Poly, Scev, Sign, Symbol, TripCount};

/// What holds whenever an instruction is executed.
#[derive(Default)]
pub struct PointClaims {
    pub no_wrap: Vec<(ExprId, Sign)>,
    /// A narrow expression, and a wide one that has the same value when both are read with the sign.
    pub extensions: Vec<(ExprId, ExprId, Sign)>,
    pub facts: Vec<Fact>,
    pub intervals: Vec<(Symbol, Interval)>,
}

pub struct Claims {
    pub values: Vec<Option<(ExprId, Description)>>,
    pub points: Vec<PointClaims>,
    /// Each loop's count and constant maximum.
    pub loops: Vec<(Arc<TripCount>, Option<Int>)>,
    pub stand_ins: Vec<Option<Int>>,
}

impl Claims {
    pub fn new(scev: &mut Scev<'_>) -> Self {
        let (function, flow) = (scev.function(), scev.flow());
        let values: Vec<_> = function.value_ids().map(|id| scev.expression(id).zip(scev.describe(id))).collect();
        let stand_in = |known: &Option<(ExprId, Description)>| {
            known.as_ref().map(|known| known.1.unsigned.0.clone()).filter(Int::is_zero)
        };
        Self {
            points: function.value_ids().map(|id| claims_at(scev, id)).collect(),
            loops: flow.loop_ids().map(|id| (scev.trip_count(id), scev.constant_max_count(id))).collect(),
            stand_ins: values.iter().map(stand_in).collect(),
            values,
        }
    }
}

fn claims_at(scev: &mut Scev<'_>, at: ValueId) -> PointClaims {
    let (function, mut claims) = (scev.function(), PointClaims::default());
    let Some(block) = function[at].block.filter(|&block| scev.flow().is_reachable(block)) else { return claims };
    let subject = match &function[at].op {
        op if let Some(tested) = op.tested() => tested,
        op => op.access().map_or(at, |access| access.pointer),
    };
    let mut parts: Vec<_> = scev.expression(subject).into_iter().chain(scev.simplified(subject)).collect();
    let mut seen = Vec::new();
    while let Some(part) = parts.pop() {
        let expr = scev.expr(part).clone();
        if seen.contains(&part) {
            continue;
        }
        seen.push(part);
        parts.extend(expr.operands());
        if matches!(expr.kind(), Kind::Add | Kind::Mul | Kind::Recurrence(_) | Kind::Trunc) {
            for sign in Sign::BOTH {
                if scev.no_wrap(part, sign, at).is_some() {
                    claims.no_wrap.push((part, sign));
                    claims.extensions.push((part, scev.extended(part, sign, 2 * expr.width(), at), sign));
                }
            }
        }
    }
    if function[at].position == 0 || at == function.terminator(block) {
        let context = scev.context_at(at);
        claims.facts = scev.relations(&context).cloned().collect();
        let mut symbols = BTreeSet::new();
        let rows = claims.facts.iter().flat_map(|fact| fact.cases().flatten());
        let mut pending: Vec<_> = rows.flat_map(Poly::symbols).collect();
        scev.facts(&context).for_each(|fact| pending.extend(fact.as_row().into_iter().flat_map(Poly::symbols)));
        while let Some(symbol) = pending.pop() {
            if symbols.insert(symbol) {
                pending.extend(scev.definition(symbol).operands().flat_map(Poly::symbols));
                claims.intervals.push((symbol, scev.interval(&symbol.into(), &context)));
            }
        }
    }
    claims
}
