//! Checks every claim of the core against runs of the interpreter.

use std::collections::BTreeMap;

use depan_interp::{Access, Input, Interpreter, Observer, State, Value};
use depan_ir::{BlockId, LoopId, Module, Type, ValueId};
use depan_scev::{Definition, ExitCount, ExprId, Int, Scev, Sign};

use super::claims::Claims;
use super::evaluate::{Moment, number};

/// How many claims of each kind were checked in defined runs.
pub type Tally = BTreeMap<&'static str, u64>;

/// Runs the core's function on each input. The error is the first false claim in a defined run.
pub fn judge(module: &Module<'_>, scev: &mut Scev<'_>, inputs: &[Input], tally: &mut Tally) -> Result<(), String> {
    let claims = Claims::new(scev);
    let (function, flow) = (scev.function(), scev.flow());
    let interpreter = Interpreter::new(module, function, flow);
    for input in inputs {
        let mut run = Run {
            scev,
            claims: &claims,
            computed_at: vec![0; function.values.len()],
            loops: vec![Entered::default(); flow.loop_count()],
            at_terminator: Verdict::default(),
            verdict: Verdict::default(),
        };
        if interpreter.run(input, &mut run).is_defined() {
            if let Some(fault) = run.verdict.fault {
                return Err(format!("{fault}\nwith the arguments {:?}", input.arguments));
            }
            for (kind, count) in run.verdict.checked.into_iter().chain([("defined runs", 1)]) {
                *tally.entry(kind).or_default() += count;
            }
        }
    }
    Ok(())
}

#[derive(Default)]
struct Verdict {
    checked: Vec<(&'static str, u64)>,
    fault: Option<String>,
}

impl Verdict {
    fn count(&mut self, kind: &'static str, more: u64) {
        match self.checked.iter_mut().find(|entry| entry.0 == kind) {
            Some(entry) => entry.1 += more,
            None => self.checked.push((kind, more)),
        }
    }

    /// `holds` is `None` for a claim that cannot be evaluated.
    fn record(&mut self, kind: &'static str, holds: Option<bool>, claim: impl FnOnce() -> String) {
        self.count(kind, holds.is_some().into());
        if holds == Some(false) && self.fault.is_none() {
            self.fault = Some(format!("false among the {kind}: {}", claim()));
        }
    }

    fn check_point(&mut self, now: &Moment<'_>, claims: &Claims, at: ValueId) {
        let (scev, claims, text) = (now.scev, &claims.points[at.index()], now.scev.function()[at].text);
        for &(expr, sign) in &claims.no_wrap {
            let holds = now.unwrapped(expr, sign).map(|whole| sign.wrap(&whole, scev.expr(expr).width()) == whole);
            self.record("no-wrap proofs", holds, || format!("{sign:?} {} at `{text}`", scev.display(expr)));
        }
        for &(narrow, wide, sign) in &claims.extensions {
            let holds = now.expr(narrow, sign).zip(now.expr(wide, sign)).map(|(narrow, wide)| narrow == wide);
            self.record("extensions", holds, || format!("{sign:?} {} at `{text}`", scev.display(wide)));
        }
        for fact in &claims.facts {
            let row_may_hold = |row| now.poly(row).is_none_or(|value| !value.is_negative());
            let holds = fact.cases().any(|case| case.iter().all(row_may_hold));
            self.record("facts", Some(holds), || {
                let symbols = fact.cases().flatten().flat_map(|row| row.symbols());
                let meanings: Vec<_> = symbols.map(|symbol| (symbol, scev.definition(symbol))).collect();
                format!("{fact:?} at `{text}`, where {meanings:?}")
            });
        }
        for (symbol, interval) in &claims.intervals {
            // The solver is told that a quotient by a symbol has no negative operand.
            let is_defined = match scev.definition(*symbol) {
                Definition::Quotient(a, b) if b.as_constant().is_none() => {
                    [a, b].iter().all(|operand| now.poly(operand).is_none_or(|value| !value.is_negative()))
                }
                _ => true,
            };
            let holds = now.symbol(*symbol).map(|value| {
                is_defined
                    && interval.low.iter().all(|low| *low <= value)
                    && interval.high.iter().all(|high| value <= *high)
            });
            self.record("intervals", holds, || format!("{:?} in {interval:?} at `{text}`", scev.definition(*symbol)));
        }
    }
}

#[derive(Clone, Default)]
struct Entered {
    /// The step at which the latest iteration began.
    iteration_began: u64,
    /// Each count of the loop, with its exiting block unless it is the total, and its value on entry.
    counts: Vec<(Option<BlockId>, ExitCount, Option<Int>)>,
}

struct Run<'r> {
    scev: &'r Scev<'r>,
    claims: &'r Claims,
    /// The number of steps before each value was last computed, plus one.
    computed_at: Vec<u64>,
    loops: Vec<Entered>,
    /// The verdict on the current block's terminator, which counts only if that is reached.
    at_terminator: Verdict,
    verdict: Verdict,
}

impl<'r> Run<'r> {
    fn moment<'m>(&self, state: &'m State) -> Moment<'m>
    where
        'r: 'm,
    {
        Moment { scev: self.scev, state, stand_ins: &self.claims.stand_ins }
    }

    /// The observer hears of no terminator, so one is judged after the last result before it.
    fn look_ahead(&mut self, state: &State, block: BlockId, from: usize) {
        let function = self.scev.function();
        if function[block].instructions[from..].iter().all(|&id| function[id].ty == Type::Void) {
            self.at_terminator.check_point(&self.moment(state), self.claims, function.terminator(block));
        }
    }

    fn check_equal(&mut self, state: &State, kind: &'static str, value: ValueId, expr: ExprId) {
        let (scev, actual) = (self.scev, state.value(value).and_then(number));
        let holds = actual.as_ref().and_then(|actual| Some(self.moment(state).expr(expr, Sign::Unsigned)? == *actual));
        self.verdict.record(kind, holds, || {
            format!("`{}` is {actual:?}, not {}", scev.function()[value].text, scev.display(expr))
        });
    }

    /// Checks the counts of a loop that has reached iteration `backedges`, and is leaving from `leaving` if given.
    fn check_counts(&mut self, id: LoopId, backedges: u64, leaving: Option<BlockId>) {
        let (scev, backedges) = (self.scev, Int::from(backedges));
        let name = scev.function()[scev.flow()[id].header].name.as_ref() as &str;
        for (block, count, limit) in &self.loops[id.index()].counts {
            let is_taken = leaving.is_some() && block.is_none_or(|block| Some(block) == leaving);
            let (kind, holds) = match count {
                ExitCount::Never if is_taken => ("exits that are never taken", Some(false)),
                ExitCount::Never => ("exits that are never taken", Some(true)),
                ExitCount::Exactly(_) if is_taken => ("exact counts", limit.as_ref().map(|limit| *limit == backedges)),
                _ => ("maximum counts", limit.as_ref().map(|limit| *limit >= backedges)),
            };
            self.verdict.record(kind, holds, || {
                let text = count.limit().map(|limit| scev.display(limit).to_string());
                format!("%{name} takes {backedges} backedges, but {block:?} has {text:?} = {limit:?}")
            });
        }
        let most = self.claims.loops[id.index()].1.as_ref();
        self.verdict.record("constant maxima", most.map(|most| *most >= backedges), || format!("{most:?} for %{name}"));
    }
}

impl Observer for Run<'_> {
    fn value(&mut self, state: &State, id: ValueId, value: &Value) {
        let (claims, definition) = (self.claims, &self.scev.function()[id]);
        self.computed_at[id.index()] = state.steps() + 1;
        if let (Some((expr, description)), Some(actual)) = (&claims.values[id.index()], number(value)) {
            self.check_equal(state, "expressions", id, *expr);
            if description.expr != *expr {
                self.check_equal(state, "simplified expressions", id, description.expr);
            }
            for (sign, (low, high)) in [(Sign::Unsigned, &description.unsigned), (Sign::Signed, &description.signed)] {
                let actual = sign.wrap(&actual, self.scev.expr(*expr).width());
                self.verdict.record("ranges", Some((low..=high).contains(&&actual)), || {
                    format!("`{}` is {actual}, not {sign:?} in {low}..={high}", definition.text)
                });
            }
        }
        if let Some(block) = definition.block {
            if definition.op.access().is_none() {
                self.verdict.check_point(&self.moment(state), claims, id);
            }
            self.look_ahead(state, block, definition.position as usize + 1);
        }
    }

    fn block(&mut self, state: &State, block: BlockId) {
        let reached = std::mem::take(&mut self.at_terminator);
        self.verdict.fault = self.verdict.fault.take().or(reached.fault);
        reached.checked.into_iter().for_each(|(kind, count)| self.verdict.count(kind, count));
        let flow = self.scev.flow();
        if let Some(id) = flow.loop_of(block).filter(|&id| flow[id].header == block) {
            self.loops[id.index()].iteration_began = state.steps();
            self.check_counts(id, state.iteration(id), None);
        }
        self.look_ahead(state, block, 0);
    }

    fn loop_entered(&mut self, state: &State, id: LoopId) {
        let (now, count) = (self.moment(state), &self.claims.loops[id.index()].0);
        let each = count.exits.iter().map(|&(block, count)| (Some(block), count)).chain([(None, count.total)]);
        let on_entry = |count: ExitCount| now.expr(count.limit()?, Sign::Unsigned);
        self.loops[id.index()].counts = each.map(|(block, count)| (block, count, on_entry(count))).collect();
    }

    fn loop_left(&mut self, state: &State, id: LoopId, edge: (BlockId, BlockId), backedges: u64) {
        self.check_counts(id, backedges, Some(edge.0));
        let (function, flow, began) = (self.scev.function(), self.scev.flow(), self.loops[id.index()].iteration_began);
        let blocks = flow.blocks_of(id).iter().filter(|&&block| flow.loop_of(block) == Some(id));
        for &value in blocks.flat_map(|&block| &function[block].instructions) {
            if let Some(last) = self.claims.values[value.index()].as_ref().and_then(|known| known.1.exit_value)
                && self.computed_at[value.index()] > began + 1
            {
                self.check_equal(state, "exit values", value, last);
            }
        }
    }

    fn access(&mut self, state: &State, access: &Access<'_>) {
        self.verdict.check_point(&self.moment(state), self.claims, access.instruction);
    }
}
