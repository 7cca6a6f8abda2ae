"""Counts the loops for which depan and LLVM have an exact trip count, and has depan's SCEV core verify itself."""

import json
import subprocess
from collections import Counter
from pathlib import Path

from tools import kernels, libraries
from tools.markdown import row, table
from tools.precision import helpers
from tools.processes import output

# The backedge-taken count of each loop, by its function and header.
Counts = dict[tuple[str, str], str | None]

COLUMNS = ("Loops", "Both count", "Only LLVM", "Only depan", "Both constant", "Of those, equal")


def llvm_counts(module: Path) -> Counts:
    loops = map(json.loads, output(helpers.llvm_trip_counts(), module).splitlines())
    return {(loop["function"], loop["header"]): loop["count"] for loop in loops}


def depan_counts(depan: Path, module: Path) -> Counts:
    functions = json.loads(output(depan, "scev", module, "--json"))["functions"]
    return {
        (function["name"], loop["header"]): loop["backedge_taken_count"]
        for function in functions
        for loop in function["loops"]
    }


def compare(depan: Path, module: Path) -> tuple[Counter[str], list[str]]:
    """The number for each of COLUMNS, and the loops whose constants differ."""
    llvm, ours = llvm_counts(module), depan_counts(depan, module)
    if llvm.keys() != ours.keys():
        raise SystemExit(f"{module}: only one analyser finds the loops {sorted(llvm.keys() ^ ours.keys())}")
    tally = Counter({"Loops": len(llvm)})
    faults = []
    for (function, header), theirs in llvm.items():
        count = ours[function, header]
        if theirs or count:
            tally["Both count" if theirs and count else "Only LLVM" if theirs else "Only depan"] += 1
        if theirs and count and theirs.isdigit() and count.isdigit():
            tally["Both constant"] += 1
            tally["Of those, equal"] += theirs == count
            if theirs != count:
                faults.append(f"{module.stem}/{function}: %{header} takes {count} backedges, but LLVM says {theirs}")
    return tally, faults


def verify(depan: Path, module: Path) -> list[str]:
    command: list[str | Path] = [depan, "verify", module]
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    return [f"{module.stem}: depan verify fails:\n{result.stdout}{result.stderr}"] if result.returncode else []


def report(depan: Path) -> list[str]:
    """Returns the counts that contradict LLVM's, and what `depan verify` finds."""
    inputs = {"The kernels, with their drivers": kernels.all_modules()}
    inputs |= {f"`{module.stem}`": [module] for module in libraries.programs() + libraries.linked()}
    helpers.llvm_trip_counts()
    table("Trip counts", "Input", *COLUMNS, "`verify`")
    everything: Counter[str] = Counter()
    faults = []
    for name, modules in inputs.items():
        tally: Counter[str] = Counter()
        for module in modules:
            counted, unequal = compare(depan, module)
            tally += counted
            faults += unequal
        mismatches = [mismatch for module in modules for mismatch in verify(depan, module)]
        row(name, *(tally[column] for column in COLUMNS), "fails" if mismatches else "passes")
        everything += tally
        faults += mismatches
    row("Total", *(everything[column] for column in COLUMNS), "")
    return faults
