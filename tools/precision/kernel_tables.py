"""Prints the figures of the kernels."""

from pathlib import Path

from tools.markdown import row, table
from tools.precision import gaps
from tools.precision.kernel_runs import EXACT_GROUPS, Kernel, missed_dependences, run_all
from tools.precision.score import total


def print_scores(groups: dict[str, list[Kernel]]) -> None:
    table("Kernels", "Kernels", "Analyser", "Missed", "Exact pairs", "Carry-free loops proved", text_columns=2)
    for group, kernels in groups.items():
        for label, analyser, score_of in (
            (f"{len(kernels)} `{group}`", "depan", Kernel.depan_score),
            ("", "LLVM 22", Kernel.llvm_score),
        ):
            score = total([score_of(kernel) for kernel in kernels])
            shares = [f"{score.exact_pairs} of {score.pairs}", f"{score.proved_loops} of {score.carry_free_loops}"]
            row(label, analyser, len(score.misses), *(shares if group in EXACT_GROUPS else ["-", "-"]))


def print_gaps(kernels: list[Kernel]) -> None:
    recorded = gaps.recorded()
    table("Gaps", "Kernel", "Why", "Inexact pairs", "Loops not proved", "Checks that fail", text_columns=2)
    for name, gap in gaps.measured(kernels).items():
        why = recorded[name].why if recorded.get(name) == gap else "Not as recorded."
        row(f"`{name}`", why, gap.inexact_pairs, gap.unproved_loops, gap.failed_checks)


def print_checks(groups: dict[str, list[Kernel]]) -> None:
    table("Run-time checks", "Kernels", "Checks", "Reached", "Held every time")
    for group, kernels in groups.items():
        held = [held for kernel in kernels for held in kernel.observed.held.values()]
        row(f"`{group}`", sum(len(kernel.analysis["checks"]) for kernel in kernels), len(held), sum(held))


def report(depan: Path) -> list[str]:
    """Returns what depan missed."""
    kernels = run_all(depan)
    groups = {group: [kernel for kernel in kernels if kernel.group == group] for group in (*EXACT_GROUPS, "opaque_")}
    print_scores(groups)
    print_gaps(kernels)
    print_checks(groups)
    return missed_dependences(kernels)
