"""Runs the long campaigns of generated programs, and prints their figures."""

import json
import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

from tools.markdown import row, table
from tools.processes import ROOT

# Past the seeds that the ordinary tests use.
FIRST_SEED = 10_000
PROGRAMS = {
    "plans": 100_000,
    "optimized_plans": 10_000,
    "verdicts": 100_000,
    "memory": 40_000,
    "constant_affine": 60_000,
    "annotation": 100_000,
    "transformation": 100_000,
    "optimized_transformation": 10_000,
}
TOTALS = ("programs", "runs", "faults", "inexact", "skipped")
REORDERINGS = ("lockstep", "vector", "shuffled", "interchanged", "jammed", "fused", "distributed")
PLANS = ("vector", "parallel")
SIDES = ("passed", "failed", "needed")


@dataclass
class Campaign:
    name: str
    totals: dict[str, int]
    counts: dict[str, dict[str, int]]
    failure: str | None

    def row(self, topic: str, kinds: Iterable[str]) -> list[int]:
        return [self.counts.get(topic, {}).get(kind, 0) for kind in kinds]


def run_campaign(name: str, programs: int) -> Campaign:
    test = ["cargo", "test", "--release", "--locked", "-p", "depan-tests", "--test", "campaigns", name]
    result = subprocess.run(
        [*test, "--", "--exact", "--nocapture"],
        check=False,
        cwd=ROOT,
        env=os.environ | {"DEPAN_FIRST_SEED": str(FIRST_SEED), "DEPAN_PROGRAMS": str(programs)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    line = re.search(r"figures: (\{.*\})", result.stdout)
    if not line:
        return Campaign(name, {}, {}, f"The campaign {name} printed no figures:\n{result.stdout}")
    figures = json.loads(line[1])
    failure = f"The campaign {name} failed:\n{result.stdout}" if result.returncode or figures["faults"] else None
    return Campaign(name, {key: figures[key] for key in TOTALS}, figures["counts"], failure)


def print_plans(plans: Campaign) -> None:
    table("Checks of plans", "Check", *(side.capitalize() for side in SIDES))
    for kind in sorted({kind for side in SIDES for kind in plans.counts.get(side, {})}):
        row(f"`{kind}`", *(count for side in SIDES for count in plans.row(side, [kind])))
    table("Needs and roles of plans", "Need or role", "Replays")
    for topic in ("needs", "roles"):
        for kind, count in plans.counts.get(topic, {}).items():
            row(f"`{kind}`", count)


def print_annotation(campaign: Campaign) -> None:
    totals = ("programs", "runs", "faults", "skipped")
    treatments = ("parallel", "scoped", "versioned", "reordered")
    table("Annotation", *map(str.capitalize, totals + treatments), "Fast runs", "Slow runs", text_columns=0)
    row(
        *(campaign.totals[key] for key in totals),
        *campaign.row("treatments", treatments),
        *campaign.row("copies", ["fast", "slow"]),
    )


def print_transformation(campaign: Campaign) -> None:
    totals = ("programs", "runs", "faults", "skipped")
    counts = (
        "Nests by random steps",
        "Nests by choice",
        "New code ran",
        "Original ran",
        "Illegal steps forced",
        "Caught",
    )
    table(f"The campaign `{campaign.name}`", *map(str.capitalize, totals), *counts, text_columns=0)
    row(
        *(campaign.totals[key] for key in totals),
        *campaign.row("nests", ["by random steps", "chosen"]),
        *campaign.row("copies", ["fast", "slow"]),
        *campaign.row("illegal steps", ["forced", "caught"]),
    )


REWRITING = {
    "annotation": print_annotation,
    "transformation": print_transformation,
    "optimized_transformation": print_transformation,
}
DETAILS = {"plans": print_plans, **REWRITING}


def report(scale: float, names: Iterable[str]) -> list[str]:
    """Returns the output of the campaigns that failed."""
    campaigns = [run_campaign(name, max(1, round(PROGRAMS[name] * scale))) for name in names]
    measured = [campaign for campaign in campaigns if campaign.totals and campaign.name not in REWRITING]
    table(
        "Generated programs",
        "Campaign",
        *map(str.capitalize, TOTALS),
        *(f"{kind.capitalize()} plans" for kind in PLANS),
    )
    for campaign in measured:
        row(f"`{campaign.name}`", *campaign.totals.values(), *campaign.row("plans", PLANS))
    table("Replays of verdicts", "Campaign", *map(str.capitalize, REORDERINGS))
    for campaign in measured:
        row(f"`{campaign.name}`", *campaign.row("reorderings", REORDERINGS))
    for campaign in campaigns:
        if campaign.totals and campaign.name in DETAILS:
            DETAILS[campaign.name](campaign)
    return [campaign.failure for campaign in campaigns if campaign.failure]
