"""Runs a module with its loads and stores traced, and reads what each function did."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tools.precision.checks import Check
from tools.processes import output

# A source and a sink, by their positions among the loads and stores of their function.
Pair = tuple[int, int]
# The least and the greatest distance at each level.
Ranges = list[tuple[int, int]]

RUN_SECONDS = 300


@dataclass(frozen=True)
class Tracer:
    instrument: Path
    runtime: Path


@dataclass(frozen=True)
class Access:
    store: bool
    # The loops around it, outermost first.
    nest: list[int]
    # The accesses of its innermost loop that run only after it in an iteration.
    precedes: list[int]


@dataclass
class Observed:
    name: str
    headers: list[str]
    accesses: list[Access]
    ran: set[int] = field(default_factory=set)
    # For each pair that met, the directions in which it did, such as "=<".
    vectors: defaultdict[Pair, dict[str, Ranges]] = field(default_factory=lambda: defaultdict(dict))
    # For each check that was reached, whether it held every time.
    held: dict[int, bool] = field(default_factory=dict)

    def common_loops(self, a: int, b: int) -> list[int]:
        return [loop for loop in self.accesses[a].nest if loop in self.accesses[b].nest]

    def failed_checks(self) -> set[int]:
        return {check for check, held in self.held.items() if not held}


def read_trace(trace: str, functions: Sequence[Observed], checks: Mapping[str, Sequence[Check]]) -> None:
    for line in trace.splitlines():
        tag, number, *words = line.split()
        function = functions[int(number)]
        match tag, words:
            case "ran", [access]:
                function.ran.add(int(access))
            case "met", [source, sink, directions, *distances]:
                ranges = list(zip(map(int, distances[::2]), map(int, distances[1::2]), strict=True))
                function.vectors[int(source), int(sink)][directions.removeprefix(":")] = ranges
            case "check", _:
                check, *operands = map(int, words)
                holds = checks[function.name][check].holds(operands)
                function.held[check] = holds and function.held.get(check, True)
            case _:
                raise ValueError(f"not a line of a trace: {line}")


def observe(module: Path, checks: Mapping[str, Sequence[Check]], tracer: Tracer) -> list[Observed]:
    """Runs the `main` of `module`, and traces the functions that are keys of `checks`."""
    request = {
        name: [
            {"loop": check.loop, "operands": [{"value": value, "signed": signed} for value, signed in check.operands]}
            for check in listed
        ]
        for name, listed in checks.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "checks.json").write_text(json.dumps(request))
        layouts = json.loads(output(tracer.instrument, module, "checks.json", "traced.ll", cwd=scratch))
        output("clang++-22", "-O0", "-w", "traced.ll", tracer.runtime, "-o", module.stem, cwd=scratch)
        output(scratch / module.stem, cwd=scratch, limit=RUN_SECONDS)
        trace = (scratch / "trace").read_text()
    functions = [
        Observed(layout["name"], layout["headers"], [Access(**access) for access in layout["accesses"]])
        for layout in layouts
    ]
    read_trace(trace, functions, checks)
    return functions
