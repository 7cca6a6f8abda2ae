"""Where depan falls short on the kernels, and whether that is what gaps.toml records."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path

from tools.precision.kernel_runs import EXACT_GROUPS, Kernel

RECORD = Path(__file__).with_name("gaps.toml")


@dataclass(frozen=True)
class Gap:
    inexact_pairs: int = 0
    unproved_loops: int = 0
    failed_checks: int = 0
    why: str = field(default="", compare=False)


def recorded() -> dict[str, Gap]:
    return {name: Gap(**entry) for name, entry in tomllib.loads(RECORD.read_text()).items()}


def measured(kernels: list[Kernel]) -> dict[str, Gap]:
    """Only the kernels that have a gap."""
    gaps = {}
    for kernel in kernels:
        score = kernel.depan_score()
        gap = Gap(
            score.pairs - score.exact_pairs,
            score.carry_free_loops - score.proved_loops,
            len(kernel.observed.failed_checks()),
        )
        if kernel.group in EXACT_GROUPS and gap != Gap():
            gaps[kernel.name] = gap
    return gaps


def changes(before: dict[str, Gap], now: dict[str, Gap]) -> Iterator[str]:
    for name in sorted(before | now):
        for count in (count.name for count in fields(Gap) if count.compare):
            old, new = (getattr(gaps.get(name, Gap()), count) for gaps in (before, now))
            if new > old:
                yield f"{name} got worse: {count} went from {old} to {new}"
            elif new < old:
                yield f"{name} got better: {count} went from {old} to {new}; record that in tools/precision/{RECORD.name}"
