"""Runs the long campaigns of generated programs, and prints their figures."""

import json
import os
import re
import subprocess

from bench.markdown import row, table
from bench.prepare import ROOT

# Past the seeds that the ordinary tests use.
FIRST_SEED = 10_000
PROGRAMS = {"verdicts": 100_000, "memory": 40_000, "constant_affine": 60_000}
COUNTS = ("programs", "runs", "faults", "inexact", "skipped")
REORDERINGS = ("lockstep", "vector", "shuffled", "interchanged", "fused", "distributed")


def run_campaign(name: str, programs: int) -> list[str]:
    """Prints its row, and returns its output if it failed."""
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
        return [f"The campaign {name} printed no figures:\n{result.stdout}"]
    figures = json.loads(line[1])
    row(f"`{name}`", *(figures[key] for key in COUNTS), *(figures["reorderings"][key] for key in REORDERINGS))
    return [f"The campaign {name} failed:\n{result.stdout}"] if result.returncode or figures["faults"] else []


def report(scale: float) -> list[str]:
    """Returns the output of the campaigns that failed."""
    table("Generated programs", "Campaign", *(key.capitalize() for key in (*COUNTS, *REORDERINGS)))
    return [fault for name, full in PROGRAMS.items() for fault in run_campaign(name, max(1, round(full * scale)))]
