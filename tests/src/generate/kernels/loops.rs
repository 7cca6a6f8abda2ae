//! One loop, two in a row, or a nest of two, with the values that leave them.

use super::accesses::{Arrays, Position, call_that_may_stop};
use super::recurrences::Recurrence;
use super::{COUNT, Writer, argument, index};
use crate::generate::builder::{Label, Ty, Val};

#[derive(Clone, Copy)]
enum Action {
    Statement,
    Conditional,
    Advance(usize),
    EarlyExit,
    InnerLoop,
}

/// A loop whose body is being written.
struct Open<'a> {
    arrays: &'a Arrays,
    at: Position,
    exit: Label,
    recurrences: Vec<Recurrence>,
    /// For each branch out, its block and the value of each recurrence there.
    departures: Vec<(Label, Vec<Val>)>,
}

pub(super) fn function_body(writer: &mut Writer, arrays: &Arrays) {
    let shape = writer.rng.u32(..10);
    arrays.may_declare_scope(writer);
    let mut results = counted_loop(writer, arrays, None, shape < 3, &mut []);
    if shape >= 7 {
        if writer.percent(15) {
            for result in results.drain(..) {
                result.publish(writer);
            }
        }
        if writer.percent(8) {
            call_that_may_stop(writer);
        }
        if writer.percent(15) {
            arrays.statement(writer, Position { column: index(2), row: None, cursor: None });
        }
        results.extend(counted_loop(writer, arrays, None, false, &mut []));
    }
    for result in results.iter() {
        result.publish(writer);
    }
}

/// The counter's first value, its limit and its step. Some count with an address in the first array.
fn plan_counter(writer: &mut Writer, arrays: &Arrays, row: Option<Val>) -> (Val, Val, i32) {
    let step = writer.pick(&[1, 1, 1, 1, 1, -1]);
    let start = match row {
        Some(row) if writer.percent(45) => {
            let op = writer.pick(&["add nsw", "sub nsw", "sub nsw"]);
            writer.code.binary(op, "", index(12), row)
        }
        _ => index(if step < 0 { 9 } else { writer.pick(&[0, 0, 1]) }),
    };
    let count = if writer.percent(60) { argument(COUNT) } else { index(writer.rng.i32(3..=8)) };
    let limit = writer.code.binary(if step < 0 { "sub nsw" } else { "add nsw" }, "", start, count);
    if !writer.percent(if row.is_some() { 35 } else { 15 }) {
        return (start, limit, step);
    }
    let [start, limit] = [start, limit].map(|subscript| offset(writer, arrays.bases[0], subscript));
    (start, limit, step)
}

fn offset(writer: &mut Writer, pointer: Val, elements: Val) -> Val {
    let element = writer.element;
    writer.code.instruction(Ty::Ptr, format_args!("getelementptr inbounds {element}, {pointer:#}, {elements:#}"))
}

/// Writes a loop that also carries `inherited`, which get their values after it, and returns its own recurrences.
fn counted_loop(
    writer: &mut Writer,
    arrays: &Arrays,
    row: Option<Val>,
    has_inner: bool,
    inherited: &mut [Recurrence],
) -> Vec<Recurrence> {
    let (start, limit, step) = plan_counter(writer, arrays, row);
    let mut recurrences = inherited.to_vec();
    let added = writer.pick(if has_inner || row.is_some() { &[0, 0, 1] } else { &[0, 1, 1, 1, 2, 2, 3] });
    recurrences.extend((0..added).map(|_| Recurrence::draw(writer)));

    let (before, [header, exit]) = (writer.code.current, [(); 2].map(|()| writer.code.label()));
    writer.code.jump(header);
    writer.code.start(header);
    let counter = writer.code.hidden_phi(vec![(start, before)]);
    let cursor = Some(counter).filter(|counter| counter.ty == Ty::Ptr);
    let column = if cursor.is_some() { writer.code.hidden_phi(vec![(index(0), before)]) } else { counter };
    let phis: Vec<_> =
        recurrences.iter().map(|recurrence| writer.code.hidden_phi(vec![(recurrence.current, before)])).collect();
    writer.share(column);
    for (recurrence, &phi) in recurrences.iter_mut().zip(&phis) {
        recurrence.restart(writer, phi);
    }
    let mut open = Open { arrays, at: Position { column, row, cursor }, exit, recurrences, departures: Vec::new() };

    let is_tested_first = writer.percent(35);
    if is_tested_first {
        let is_done = writer.code.comparison("icmp eq", counter, limit);
        open.leave_if(writer, is_done);
    }
    open.body(writer, has_inner);
    let next = if cursor.is_some() {
        offset(writer, counter, index(step))
    } else {
        writer.code.binary("add", " nsw", counter, index(step))
    };
    writer.code.feed(header, counter, next);
    if cursor.is_some() {
        let next = writer.code.binary("add", " nsw", column, index(1));
        writer.code.feed(header, column, next);
    }
    for (recurrence, &phi) in open.recurrences.iter().zip(&phis) {
        writer.code.feed(header, phi, recurrence.current);
    }
    if is_tested_first {
        writer.code.jump(header);
    } else {
        let is_done = writer.code.comparison("icmp eq", next, limit);
        open.depart(writer, is_done, header);
    }

    let mut results = open.close(writer);
    for (outer, inner) in inherited.iter_mut().zip(&results) {
        outer.current = inner.current;
    }
    results.split_off(inherited.len())
}

impl Open<'_> {
    fn body(&mut self, writer: &mut Writer, has_inner: bool) {
        let statements = if has_inner { writer.pick(&[0, 0, 0, 1, 2]) } else { writer.pick(&[1, 2, 2, 3, 3, 4]) };
        let mut actions = vec![Action::Statement; statements];
        for position in 0..self.recurrences.len() {
            let steps = if has_inner { writer.pick(&[0, 0, 1]) } else { writer.pick(&[1, 1, 2]) };
            actions.extend(vec![Action::Advance(position); steps]);
        }
        let extras = [(Action::Conditional, if has_inner { 5 } else { 25 }), (Action::EarlyExit, 10)];
        actions.extend(extras.into_iter().filter(|&(_, chance)| writer.percent(chance)).map(|extra| extra.0));
        if has_inner {
            actions.push(Action::InnerLoop);
        }
        actions.sort_by_cached_key(|_| writer.rng.u32(..));
        self.arrays.may_declare_scope(writer);
        for action in actions {
            self.act(writer, action);
        }
    }

    fn act(&mut self, writer: &mut Writer, action: Action) {
        match action {
            Action::Statement => self.arrays.statement(writer, self.at),
            Action::Advance(position) => self.recurrences[position].advance(writer, self.arrays, self.at),
            Action::Conditional => self.conditional(writer),
            Action::EarlyExit => {
                let leaves = if writer.percent(60) {
                    writer.code.comparison("icmp eq", self.at.column, index(5))
                } else {
                    writer.condition(3)
                };
                self.leave_if(writer, leaves);
            }
            Action::InnerLoop => {
                let threaded = if writer.percent(80) { self.recurrences.len() } else { 0 };
                let results =
                    counted_loop(writer, self.arrays, Some(self.at.column), false, &mut self.recurrences[..threaded]);
                for result in results.iter() {
                    result.publish(writer);
                }
            }
        }
    }

    /// An `if` with two arms, and a phi of what they computed.
    fn conditional(&self, writer: &mut Writer) {
        let (condition, [left, right, join]) = (writer.condition(1), [(); 3].map(|()| writer.code.label()));
        writer.code.branch(condition, left, right);
        let incoming = [left, right].map(|arm| {
            writer.code.start(arm);
            if writer.percent(80) {
                self.arrays.statement(writer, self.at);
            }
            let value = writer.value();
            writer.code.jump(join);
            (value, arm)
        });
        writer.code.start(join);
        let merged = writer.code.hidden_phi(incoming.into());
        writer.share(merged);
    }

    fn depart(&mut self, writer: &mut Writer, condition: Val, otherwise: Label) {
        let values = self.recurrences.iter().map(|recurrence| recurrence.leaving(writer)).collect();
        self.departures.push((writer.code.current, values));
        writer.code.branch(condition, self.exit, otherwise);
    }

    fn leave_if(&mut self, writer: &mut Writer, condition: Val) {
        let rest = writer.code.label();
        self.depart(writer, condition, rest);
        writer.code.start(rest);
    }

    /// Goes on after the loop, and gives the recurrences with their values there.
    fn close(mut self, writer: &mut Writer) -> Vec<Recurrence> {
        let outside = writer.code.start(self.exit).len();
        for (position, recurrence) in self.recurrences.iter_mut().enumerate() {
            let incoming: Vec<_> = self.departures.iter().map(|(from, values)| (values[position], *from)).collect();
            let is_direct = outside == 1 && writer.percent(50);
            recurrence.current = if is_direct { incoming[0].0 } else { writer.code.hidden_phi(incoming) };
        }
        if writer.percent(20) {
            let last = writer.value();
            writer.publish(last);
        }
        // Mostly, what follows does not need this loop's values.
        if writer.percent(75) {
            writer.code.scope.truncate(1);
        }
        self.recurrences
    }
}
