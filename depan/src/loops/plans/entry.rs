//! What is assumed of one entry to a loop, and the checks that confirm it.

use depan_ir::LoopId;
use depan_scev::symbolic::RuntimeCheck;
use depan_scev::{Poly, Scev};

use super::early_loads::with_safe_loads;
use super::reloads::Reloads;
use crate::checks::Requirement;
use crate::loops::statements::StatementGraph;
use crate::report::Check;

/// A premise that the core may take as given, with the checks that make sure of it.
pub(crate) struct CheckedPremise {
    margins: Vec<Poly>,
    checks: Vec<Check>,
}

impl RuntimeCheck for &CheckedPremise {}

/// Whoever relies on its [core](Self::core) has to make its `checks` first, and to keep all writes off the fixed loads.
pub(crate) struct OneEntry {
    pub reloads: Reloads,
    /// The checks of all that the core takes as given.
    pub checks: Vec<Check>,
}

impl OneEntry {
    pub fn new(reloads: Reloads) -> Self {
        Self { reloads, checks: Vec::new() }
    }

    /// A core for the entry. It needs [`Self::compare_reloads`].
    pub fn core<'a>(&self, scev: &Scev<'a>, id: LoopId) -> Scev<'a> {
        let equal_loads = self.reloads.equal.iter().chain(&self.reloads.twins).copied();
        scev.focused(id, self.reloads.fixed.iter().copied(), equal_loads)
    }

    /// Adds the checks that some loads equal earlier values, as the core takes them to from the start. `None` if there are no such
    /// checks, and then none of the core's answers holds.
    pub fn compare_reloads(&mut self, core: &mut Scev<'_>, graph: &StatementGraph<'_>) -> Option<()> {
        let comparisons = self.reloads.comparisons(core, &graph.accesses.names, graph.id)?;
        self.checks = self.with_safe_loads(core, graph, comparisons)?;
        Some(())
    }

    /// Some checks, each after those that make its loads safe. `None` if a load cannot be made safe.
    pub fn with_safe_loads(
        &self,
        core: &mut Scev<'_>,
        graph: &StatementGraph<'_>,
        checks: Vec<Check>,
    ) -> Option<Vec<Check>> {
        with_safe_loads(core, graph, &self.reloads.fixed, checks)
    }

    /// The premises that can be checked, by a check that has not been made yet.
    pub fn checkable(
        &self,
        core: &mut Scev<'_>,
        graph: &StatementGraph<'_>,
        premises: Vec<Requirement>,
    ) -> Vec<CheckedPremise> {
        let mut checked: Vec<CheckedPremise> = Vec::new();
        for premise in premises {
            let Some(check) = premise.check(core, &graph.accesses.names) else { continue };
            if self.checks.contains(&check) || checked.iter().any(|earlier| earlier.checks.contains(&check)) {
                continue;
            }
            if let Some(checks) = self.with_safe_loads(core, graph, vec![check]) {
                checked.push(CheckedPremise { margins: premise.into_margins(), checks });
            }
        }
        checked
    }

    /// The core under more premises, whose checks are added.
    pub fn suppose<'a>(&mut self, core: Scev<'a>, premises: &[CheckedPremise]) -> Option<Scev<'a>> {
        let margins = premises.iter().flat_map(|premise| premise.margins.iter().cloned()).collect();
        let premise_with = |margin: &Poly| premises.iter().find(|premise| premise.margins.contains(margin));
        let (core, _) = core.supposing(margins)?.accept(premise_with)?;
        self.checks.extend(premises.iter().flat_map(|premise| premise.checks.iter().cloned()));
        Some(core)
    }
}
