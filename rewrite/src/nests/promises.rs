//! What the new code tells LLVM of each innermost loop: which accesses are apart in one entry to it, and whether it carries nothing.
//!
//! Both are read from the dependences that are open in the loop, of those that the guard's checks leave. The crate's documentation
//! says what each promises, and how a true promise could mislead.

use depan::Kind;
use depan::transform::{Cause, Code, For, Nest, Role, Schedule, StatementId, Stride};
use depan_ir::text::detach;
use depan_ir::{LoopId, Op, ValueId, calls};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::independence::AliasScope;
use crate::loop_view::LoopView;
use crate::metadata::{ACCESS_GROUP, ALIAS_SCOPE, Appendix, NOALIAS};

/// What an instruction of the new code is written for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum WrittenFor {
    Statement(StatementId),
    /// No store of the nest touches what a recipe loads.
    Recipe,
}

/// The promises of one loop. Outside the innermost loops there are none.
#[derive(Default)]
pub(super) struct Promises {
    /// The scopes that each access gains, by the kind of attachment.
    scopes: FxHashMap<(WrittenFor, &'static str), Vec<String>>,
    /// The calls that have to precede the loop.
    pub declarations: Vec<String>,
    /// If the loop is parallel: its index, and its access group.
    pub parallel: Option<(LoopId, String)>,
}

impl Promises {
    pub fn of(nest: &Nest, schedule: &Schedule, lp: &For, appendix: &mut Appendix<'_, '_>) -> Self {
        let parts = descendants(&lp.body);
        if lp.axis.role != Role::Points || parts.iter().any(|code| matches!(code, Code::For(_))) {
            return Self::default();
        }
        let statements = parts.iter().filter_map(|code| if let Code::Statement(id) = code { Some(*id) } else { None });
        let touches_memory = |&id: &StatementId| {
            schedule.statements[id].computation.instruction().is_some_and(|own| nest.motions.contains_key(&own))
        };
        let accesses = statements.unique().filter(touches_memory);
        let accesses = accesses.map(|id| (WrittenFor::Statement(id), schedule.statements[id].writes_memory));
        let accesses = accesses.chain([(WrittenFor::Recipe, false)]).collect_vec();

        let open = lp.open.iter().map(|&position| &schedule.dependences[position]);
        let ends = open.filter(|dependence| dependence.is_through_memory()).map(|own| [own.source, own.sink]);
        let conflicts: FxHashSet<_> = ends.map(|ends| ends.map(WrittenFor::Statement)).collect();
        let are_apart = |write, other| !conflicts.contains(&[write, other]) && !conflicts.contains(&[other, write]);
        let alias_scopes = AliasScope::around_writes(&accesses, |origin| origin, are_apart);

        let (nodes, declarations) = appendix.new_alias_scopes(alias_scopes.len());
        let mut scopes = FxHashMap::<_, Vec<String>>::default();
        for (scope, node) in alias_scopes.iter().zip(nodes) {
            let members = scope.writes.iter().map(|&write| (write, ALIAS_SCOPE));
            for key in members.chain(scope.independent.iter().map(|&other| (other, NOALIAS))) {
                scopes.entry(key).or_default().push(node.clone());
            }
        }
        let has_branch = parts.iter().any(|code| matches!(code, Code::If(..)));
        let parallel = is_parallel(nest, schedule, lp, has_branch).then(|| (lp.axis.of, appendix.new_access_group()));
        Self { scopes, declarations, parallel }
    }

    /// Adds them to the text of an instruction that touches memory.
    pub fn attach(&self, mut text: String, origin: WrittenFor, appendix: &mut Appendix<'_, '_>) -> String {
        for kind in [ALIAS_SCOPE, NOALIAS] {
            if let Some(nodes) = self.scopes.get(&(origin, kind)) {
                text = appendix.extend_attachment(&text, kind, nodes);
            }
        }
        match &self.parallel {
            Some((_, group)) => format!("{text}, {ACCESS_GROUP} {group}"),
            None => text,
        }
    }
}

/// The kinds of attachment that do not hold in the new code of a nest.
pub(super) struct Outdated(&'static [&'static str]);

impl Outdated {
    /// The new code lacks the calls by which the nest declares scopes of its own, and so may not name those scopes.
    pub fn of(root: LoopView<'_, '_, '_>) -> Self {
        let function = root.listing.function;
        let declares_scope =
            |value: ValueId| matches!(&function[value].op, Op::Call(call) if calls::declares_alias_scope(call));
        Self(if root.instructions().any(declares_scope) {
            &[ACCESS_GROUP, ALIAS_SCOPE, NOALIAS]
        } else {
            &[ACCESS_GROUP]
        })
    }

    pub fn detach(&self, text: String) -> String {
        self.0.iter().fold(text, |text, kind| detach(&text, kind))
    }
}

/// Whether a loop may be marked as parallel. It has to carry nothing. LLVM also takes the mark to cover one iteration when it joins
/// accesses that skip elements, so those may have no flow or output dependence. A loop with a branch may have no dependence at all.
fn is_parallel(nest: &Nest, schedule: &Schedule, lp: &For, has_branch: bool) -> bool {
    let id = lp.axis.of;
    let may_skip_elements = |instruction: &ValueId| {
        let motion = &nest.motions[instruction];
        !matches!((motion.stride(id), motion.bytes), (Stride::Bytes(step), Some(bytes)) if step.unsigned_abs() <= bytes)
    };
    lp.open.iter().map(|&position| &schedule.dependences[position]).all(|dependence| {
        let Cause::Memory { instructions, .. } = dependence.cause else { return true };
        let may_be_swapped = dependence.kind != Kind::Anti && instructions.iter().any(may_skip_elements);
        !dependence.crosses(id) && !has_branch && !may_be_swapped
    })
}

/// All parts of some code, at any depth.
fn descendants(code: &[Code]) -> Vec<&Code> {
    let mut parts = Vec::new();
    for part in code {
        parts.push(part);
        match part {
            Code::If(_, body) | Code::Lane { body, .. } | Code::For(For { body, .. }) => {
                parts.extend(descendants(body))
            }
            Code::Vote(vote) => {
                parts.extend([&vote.together, &vote.apart].into_iter().flat_map(|form| descendants(form)))
            }
            Code::Statement(_) => {}
        }
    }
    parts
}
