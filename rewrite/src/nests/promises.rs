//! What the new code tells LLVM: alias scopes for the whole nest, and which innermost loops carry nothing.
//!
//! Both are read from the dependences that the guard's checks leave. The crate's documentation says what each promises, and how a
//! true promise could mislead.

use depan::Kind;
use depan::transform::{Cause, Code, For, Nest, Role, Schedule, Stride};
use depan_ir::text::detach;
use depan_ir::{Op, ValueId, calls};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::independence::AliasScope;
use crate::loop_view::LoopView;
use crate::metadata::{ACCESS_GROUP, ALIAS_SCOPE, Appendix, NOALIAS};

/// The alias scopes of one nest.
pub(super) struct Scopes {
    /// The nodes that each access gains, by the kind of attachment.
    added: FxHashMap<(ValueId, &'static str), Vec<String>>,
    /// Whether the nest declares scopes of its own. The new code lacks those calls, and so may not name the scopes.
    drops_old_scopes: bool,
    /// The calls that have to precede the nest.
    pub declarations: Vec<String>,
}

impl Scopes {
    pub fn new(root: LoopView<'_, '_, '_>, nest: &Nest, schedule: &Schedule, appendix: &mut Appendix<'_, '_>) -> Self {
        let function = root.listing.function;
        let conflicts = nest.conflicts(&schedule.checks);
        let accesses = nest
            .motions
            .keys()
            .map(|&access| (access, !matches!(function[access].op, Op::Load(_))))
            .sorted()
            .collect_vec();
        let scopes =
            AliasScope::around_writes(&accesses, |access| access, |write, other| !conflicts.contains(&[write, other]));
        let (nodes, declarations) = appendix.new_alias_scopes(scopes.len());
        let mut added = FxHashMap::<_, Vec<String>>::default();
        for (scope, node) in scopes.iter().zip(nodes) {
            let members = scope.writes.iter().map(|&write| (write, ALIAS_SCOPE));
            for key in members.chain(scope.independent.iter().map(|&other| (other, NOALIAS))) {
                added.entry(key).or_default().push(node.clone());
            }
        }
        let declares_scope =
            |value: ValueId| matches!(&function[value].op, Op::Call(call) if calls::declares_alias_scope(call));
        Self { added, drops_old_scopes: root.instructions().any(declares_scope), declarations }
    }

    /// The text of a copy of an instruction with what holds of it in the new code. `group` is that of the loop around it.
    pub fn apply(
        &self,
        text: &str,
        instruction: ValueId,
        group: Option<&String>,
        appendix: &mut Appendix<'_, '_>,
    ) -> String {
        let mut text = detach(text, ACCESS_GROUP);
        for kind in [ALIAS_SCOPE, NOALIAS] {
            if self.drops_old_scopes {
                text = detach(&text, kind);
            }
            if let Some(nodes) = self.added.get(&(instruction, kind)) {
                text = appendix.extend_attachment(&text, kind, nodes);
            }
        }
        match group {
            Some(group) => format!("{text}, {ACCESS_GROUP} {group}"),
            None => text,
        }
    }
}

/// Whether a loop is innermost, and may be marked parallel.
pub(super) fn is_parallel(nest: &Nest, schedule: &Schedule, lp: &For) -> bool {
    let id = lp.axis.of;
    if lp.axis.role != Role::Points || has_any(&lp.body, &|code| matches!(code, Code::For(_))) {
        return false;
    }
    let has_branch = has_any(&lp.body, &|code| matches!(code, Code::If(..)));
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

fn has_any(code: &[Code], is_wanted: &impl Fn(&Code) -> bool) -> bool {
    code.iter().any(|part| match part {
        _ if is_wanted(part) => true,
        Code::If(_, body) | Code::Lane { body, .. } => has_any(body, is_wanted),
        Code::For(lp) => has_any(&lp.body, is_wanted),
        Code::Vote(vote) => has_any(&vote.together, is_wanted) || has_any(&vote.apart, is_wanted),
        Code::Statement(_) => false,
    })
}
