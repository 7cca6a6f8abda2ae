"""Runs the kernels of tests/kernels/, and scores depan and LLVM on each."""

from dataclasses import dataclass, replace
from pathlib import Path

from tools.kernels import all_modules, defined_functions
from tools.precision import depan_claims, helpers, llvm_claims
from tools.precision.checks import Json
from tools.precision.observe import Observed, observe
from tools.precision.score import Score, misses, score

PREFIXES = ("static_", "checked_", "opaque_")
# The drivers of these show every possible direction, so a vector that does not occur is one too many.
EXACT_GROUPS = ("static_", "checked_", "own/")


@dataclass(frozen=True)
class Kernel:
    module: Path
    observed: Observed
    # Its entry in depan's JSON.
    analysis: Json

    @property
    def name(self) -> str:
        return f"{self.module.stem}/{self.observed.name}"

    @property
    def group(self) -> str:
        prefix = next(prefix for prefix in PREFIXES if self.observed.name.startswith(prefix))
        return "own/" if self.module.parent.name == "own" and prefix == "static_" else prefix

    def depan_score(self) -> Score:
        """Checks add to the precision of `checked_` kernels only, but what they promise must be true of all."""
        passed = set(range(len(self.analysis["checks"]))) - self.observed.failed_checks()
        plain, guarded = (depan_claims.claims(self.analysis, checks) for checks in (set(), passed))
        missed = sorted({*misses(self.observed, plain), *misses(self.observed, guarded)})
        return replace(score(self.observed, guarded if self.group == "checked_" else plain), misses=missed)

    def llvm_score(self) -> Score:
        text = llvm_claims.analyse(self.module)[self.observed.name]
        return score(self.observed, llvm_claims.claims(text, self.observed, assume_checks=self.group == "checked_"))


def run_all(depan: Path) -> list[Kernel]:
    tracer = helpers.tracer()
    kernels = []
    for module in all_modules():
        analyses = depan_claims.analyse(depan, module)
        # The names come from the module, so that a kernel which depan leaves out does not go unnoticed.
        names = [name for name in defined_functions(module) if name.startswith(PREFIXES)]
        if left_out := [name for name in names if name not in analyses]:
            raise SystemExit(f"depan does not report on {', '.join(left_out)} of {module}")
        for observed in observe(module, {name: depan_claims.checks(analyses[name]) for name in names}, tracer):
            if not observed.ran:
                raise SystemExit(f"the main of {module} runs no access of {observed.name}")
            kernels.append(Kernel(module, observed, analyses[observed.name]))
    return kernels


def missed_dependences(kernels: list[Kernel]) -> list[str]:
    return [f"{kernel.name}: missed: {miss}" for kernel in kernels for miss in kernel.depan_score().misses]
