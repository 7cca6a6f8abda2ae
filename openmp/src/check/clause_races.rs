//! Evidence that a variable lacks a clause, or has a wrong one.

use depan::{Analyser, ReductionOperator, Role, Variable};
use depan_ir::{Op, Type, ValueId};
use depan_scev::Scev;
use itertools::Itertools;

use super::accumulators::{operator_of, parts_of, running_values};
use super::finding::{Finding, FindingKind, Remedy};
use super::guards;
use super::guards::{Guard, may_overlap};
use super::holding;
use super::lifetimes::{self, LastValue};
use super::reach::{FREE_VALUES, Instance, Reached, Runner};
use super::sharing::Sharing;
use super::site::Site;
use crate::code::Use;
use crate::directive::Clause;

/// How many iterations are tried for one that runs an access.
const TRIED_ITERATIONS: i64 = 128;

pub(super) fn find(site: &Site<'_, '_, '_>, analyser: &mut Analyser<'_>) -> Vec<Finding> {
    let mut search = Search { site, runner: Runner::new(site) };
    let scev = analyser.scev();
    let of_object = |&object: &ValueId| {
        let name = site.name_of(object)?;
        let finding = match holding::of(site, object) {
            Sharing::Copied { gives_last: false, .. } if site.is_counter(object) => {
                search.lost_result(scev, object, &name)
            }
            _ if site.is_counter(object) => None,
            Sharing::Shared => search.shared_scalar(scev, object, &name),
            sharing @ Sharing::Copied { .. } => search.wrong_copy(scev, object, &name, &sharing),
            Sharing::OfThread { takes_first: false } if !search.is_written_in_region(object) => {
                search.missing_first_value(scev, object, &name)
            }
            Sharing::Reduction(operator) => search.wrong_reduction(scev, object, &name, &operator),
            Sharing::Linear(step) => search.wrong_step(scev, object, &name, step),
            _ => None,
        };
        Some(finding?.about(&name))
    };
    site.objects.iter().filter_map(of_object).collect()
}

struct Search<'r, 'c, 's> {
    site: &'r Site<'r, 'c, 's>,
    runner: Runner<'r, 'c, 's>,
}

impl Search<'_, '_, '_> {
    /// The first iteration but `other` that runs an access.
    fn first_run(
        &mut self,
        scev: &mut Scev<'_>,
        access: ValueId,
        free_value: i64,
        other: i64,
    ) -> Option<(i64, Reached)> {
        let id = self.site.code().id;
        let mut outcomes = (0..TRIED_ITERATIONS)
            .filter(|&number| number != other)
            .map(|number| (number, self.runner.reaches(scev, access, &Instance::numbered(id, number, free_value))));
        outcomes.find(|&(_, reached)| reached != Reached::NotShown)
    }

    fn runs(&mut self, scev: &mut Scev<'_>, access: ValueId) -> Reached {
        let outcomes = FREE_VALUES.into_iter().filter_map(|free_value| self.first_run(scev, access, free_value, -1));
        outcomes.map(|(_, reached)| reached).next().unwrap_or(Reached::NotShown)
    }

    /// Whether two iterations are sure to run an access.
    fn runs_twice(&mut self, scev: &mut Scev<'_>, access: ValueId) -> bool {
        let id = self.site.code().id;
        (0..2).all(|number| {
            self.runner.reaches(scev, access, &Instance::numbered(id, number, FREE_VALUES[0])) == Reached::Surely
        })
    }

    fn accesses(&self, object: ValueId, kind: Use) -> Vec<ValueId> {
        let accesses = self.site.code().accesses_to(object).filter(|&(_, own)| own == kind);
        accesses.map(|(access, _)| access).collect()
    }

    /// Two iterations that use one promoted slot. The analysis has no dependences for those.
    fn shared_scalar(&mut self, scev: &mut Scev<'_>, object: ValueId, name: &str) -> Option<Finding> {
        let (site, code) = (self.site, self.site.code());
        // The reduction of a construct in the loop goes to the shared variable, and its copies do not.
        let is_on_original = |&access: &ValueId| {
            code.function[access].promoted
                && matches!(holding::inside_loop_at(site, object, access), None | Some(Sharing::Reduction(_)))
        };
        let [writes, reads] = [Use::Write, Use::Read]
            .map(|kind| self.accesses(object, kind).into_iter().filter(is_on_original).collect_vec());
        let is_read_again =
            |first: ValueId| reads.iter().any(|&again| again > first && guards::of(site, again).0 != Guard::None);
        // Lanes store in order.
        let others = reads.iter().chain(writes.iter().filter(|_| site.has_threads()));
        for (&write, &other, free_value) in itertools::iproduct!(&writes, others, FREE_VALUES) {
            let guards = [write, other].map(|access| guards::of(site, access).0);
            // A test of a maximum before the guarded update only saves time.
            let is_early_test =
                guards[0] != Guard::None && guards[1] == Guard::None && reads.contains(&other) && is_read_again(other);
            if !may_overlap(guards[0], guards[1]) || is_early_test {
                continue;
            }
            let Some((first, writing)) = self.first_run(scev, write, free_value, -1) else { continue };
            let Some((second, using)) = self.first_run(scev, other, free_value, first) else { continue };
            if reads.is_empty() && writing.max(using) == Reached::IfEqual {
                continue;
            }
            let [first, second] = [first, second]
                .map(|number| self.runner.describe(scev, &Instance::numbered(code.id, number, free_value)));
            let message = match guards {
                [Guard::None, Guard::None] => format!("The {} share `{name}`, which the loop writes.", site.workers()),
                _ => format!(
                    "The threads share `{name}`, and no one `atomic` or `critical` guards all that the loop does with it."
                ),
            };
            let is_scratch = lifetimes::exposed_read(site, object).is_none()
                && lifetimes::last_value(site, object) == LastValue::Unread;
            let remedy = (is_scratch && parts_of(site, object).is_empty())
                .then(|| Remedy::Clauses(name.into(), vec![Clause::Private]));
            let finding = Finding::new(FindingKind::SharedVariable, message).mended_by(remedy);
            return Some(finding.shown_by([site.mention(write, Some(first)), site.mention(other, Some(second))]));
        }
        None
    }

    fn wrong_copy(&mut self, scev: &mut Scev<'_>, object: ValueId, name: &str, sharing: &Sharing) -> Option<Finding> {
        let &Sharing::Copied { takes_first, gives_last } = sharing else { return None };
        let at_start = if takes_first {
            self.carried_value(scev, object, name)
        } else {
            self.missing_first_value(scev, object, name)
        };
        at_start.or_else(|| if gives_last { None } else { self.lost_result(scev, object, name) })
    }

    fn is_written_in_region(&self, object: ValueId) -> bool {
        let (code, Some(region)) = (self.site.code(), self.site.region()) else { return true };
        let is_in_region = |user: ValueId| code.line_of(user).is_none_or(|line| region.lines.contains(&line));
        !matches!(code.function[object].op, Op::Alloca(_))
            || code
                .uses
                .of_object(object)
                .iter()
                .any(|&(user, kind)| !matches!(kind, Use::Read | Use::Offset) && is_in_region(user))
    }

    fn missing_first_value(&mut self, scev: &mut Scev<'_>, object: ValueId, name: &str) -> Option<Finding> {
        // A constructor gives a private copy of a class a value, and Fortran copies the bounds of an allocatable array.
        let variable = self.site.code().variable(object)?;
        if variable.bytes.is_none() || !crate::copies::is_plain_data(&variable, self.site.file.dialect) {
            return None;
        }
        let read =
            lifetimes::exposed_read(self.site, object).filter(|&read| self.runs(scev, read) != Reached::NotShown)?;
        let message = format!(
            "The loop reads `{name}` before it sets it, and a private copy does not have the value that it needs."
        );
        Some(Finding::new(FindingKind::WrongClause, message).shown_by([self.site.mention(read, None)]))
    }

    fn carried_value(&mut self, scev: &mut Scev<'_>, object: ValueId, name: &str) -> Option<Finding> {
        let (site, code) = (self.site, self.site.code());
        let read = lifetimes::exposed_read(site, object).filter(|&read| self.runs_twice(scev, read))?;
        // A cache only compares what it has kept, and an array that each iteration resets has the same in all copies.
        let function = code.function;
        let running =
            running_values(code, self.phi_of(object).unwrap_or(read), |value| function[value].ty != Type::Int(1));
        let is_used = running.iter().skip(1).any(|&value| !matches!(function[value].op, Op::Phi(_)));
        let is_reset =
            |write: &ValueId| matches!(function[*write].op, Op::Store { value, .. } if !code.contains(value));
        if !is_used || self.accesses(object, Use::Write).iter().any(is_reset) {
            return None;
        }
        let feeds_read = |write: ValueId| {
            let is_between = |link: &depan::MemoryLink| {
                [link.source, link.sink].map(|end| site.analysis[end].instruction) == [write, read]
            };
            code.function[write].promoted
                || site.analysis.memory_links(code.id).any(|link| {
                    is_between(&link) && link.is_carried() && link.reason.is_none() && link.unless.is_empty()
                })
        };
        let write = self
            .accesses(object, Use::Write)
            .into_iter()
            .find(|&write| feeds_read(write) && self.runs_twice(scev, write))?;
        let message = format!(
            "Each iteration needs the `{name}` of an earlier one, which may have run on another thread's copy."
        );
        Some(
            Finding::new(FindingKind::WrongClause, message)
                .shown_by([write, read].map(|access| site.mention(access, None))),
        )
    }

    fn lost_result(&mut self, scev: &mut Scev<'_>, object: ValueId, name: &str) -> Option<Finding> {
        let (site, code) = (self.site, self.site.code());
        let write =
            self.accesses(object, Use::Write).into_iter().find(|&write| self.runs(scev, write) != Reached::NotShown)?;
        let is_only_written = code.accesses_to(object).all(|(_, kind)| kind == Use::Write);
        let (message, read) = match lifetimes::last_value(site, object) {
            LastValue::ReadBy(read) => {
                (format!("`{name}` is read after the loop, which sets only private copies of it."), Some(read))
            }
            LastValue::PerhapsRead
                if is_only_written
                    && !site.is_counter(object)
                    && !matches!(code.function[object].op, Op::Alloca(_)) =>
            {
                (format!("The loop only writes `{name}`, and all of that is lost with the private copies."), None)
            }
            _ => return None,
        };
        let mentions = [Some(write), read].map(|access| site.mention(access?, None));
        Some(Finding::new(FindingKind::WrongClause, message).shown_by(mentions))
    }

    fn wrong_reduction(&mut self, scev: &mut Scev<'_>, object: ValueId, name: &str, written: &str) -> Option<Finding> {
        use ReductionOperator::{Add, FAdd, FMax, FMin, FMul, Mul, SMax, SMin, UMax, UMin, Xor};
        let (site, code) = (self.site, self.site.code());
        let is_built_in =
            "+ - * & | ^ && || max min iand ior ieor .and. .or. .eqv. .neqv.".split(' ').contains(&written);
        let write =
            self.accesses(object, Use::Write).into_iter().find(|&write| self.runs(scev, write) != Reached::NotShown)?;
        let parts = parts_of(site, object);
        let (what, right): (_, &[&str]) = match operator_of(code, &parts) {
            Some(Add | FAdd) => ("a sum", &["+", "-"]),
            Some(Mul | FMul) => ("a product", &["*"]),
            Some(SMax | UMax | FMax) => ("a maximum", &["max"]),
            Some(SMin | UMin | FMin) => ("a minimum", &["min"]),
            Some(Xor) => ("an exclusive or", &["^", "ieor", ".neqv."]),
            Some(_) => return None,
            None if matches!(parts[..], [Variable { role: Role::LastPrivate { conditional: false, .. }, .. }]) => {
                let is_constant = |&(access, value): &(ValueId, ValueId)| access == write && !code.contains(value);
                if code.function.promoted_values().iter().any(is_constant) {
                    return None;
                }
                ("the last of its values", &[])
            }
            None => return self.stored_partial(scev, object, name),
        };
        let message =
            format!("The loop computes {what} in `{name}`, and the clause combines the copies with `{written}`.");
        let is_wrong =
            is_built_in && !right.contains(&written) && lifetimes::last_value(site, object) != LastValue::Unread;
        is_wrong.then(|| Finding::new(FindingKind::WrongClause, message).shown_by([site.mention(write, None)]))
    }

    /// A store of what is computed from a reduction's running value.
    fn stored_partial(&mut self, scev: &mut Scev<'_>, object: ValueId, name: &str) -> Option<Finding> {
        let (site, code) = (self.site, self.site.code());
        let function = code.function;
        let running = running_values(code, self.phi_of(object)?, |value| function[value].ty != Type::Int(1));
        let is_shared_store = |&value: &ValueId| {
            let Op::Store { access, .. } = &function[value].op else { return false };
            holding::is_shared_memory(site, access.pointer, true)
        };
        let store =
            running.into_iter().filter(is_shared_store).find(|&store| self.runs(scev, store) != Reached::NotShown)?;
        let message =
            format!("The loop uses the running value of `{name}`, of which each thread has only its own part.");
        Some(Finding::new(FindingKind::WrongClause, message).shown_by([site.mention(store, None)]))
    }

    fn phi_of(&self, object: ValueId) -> Option<ValueId> {
        let code = self.site.code();
        code.function[code.flow[code.id].header]
            .instructions
            .iter()
            .copied()
            .find(|&phi| code.function.slot_of(phi) == Some(object))
    }

    fn wrong_step(&mut self, scev: &mut Scev<'_>, object: ValueId, name: &str, written: i64) -> Option<Finding> {
        let phi = self.phi_of(object).filter(|&phi| matches!(self.site.code().function[phi].ty, Type::Int(_)))?;
        let recurrence = scev.expression(phi).filter(|_| self.site.levels.len() == 1)?;
        let (depan_scev::Kind::Recurrence(_), &[_, step]) =
            (scev.expr(recurrence).kind(), scev.expr(recurrence).operands())
        else {
            return None;
        };
        let depan_scev::Kind::Constant(step) = scev.expr(step).kind() else { return None };
        let message = format!("`{name}` gains {step} in each iteration, and the clause says {written}.");
        (*step != written).then(|| Finding::new(FindingKind::WrongClause, message))
    }
}
