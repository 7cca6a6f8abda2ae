"""Times depan against LLVM's dependence analysis and Polly, and prints Markdown. See docs/benchmark.md."""

import argparse
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tools import build, kernels, libraries
from tools.bench import inputs, launcher
from tools.bench.measure import Command, Cost, compare, instructions
from tools.markdown import row, table
from tools.processes import CORES, output

BASELINE = Path(__file__).with_name("baseline.cpp")
# Polly computes dependences only when something asks for them, which printing does.
POLLY = ["opt-22", "-disable-output", "-passes=polly-custom<deps>", "-polly-process-unprofitable", "-polly-print-deps"]
# How many times the time and the memory may grow for ten times the nest.
TIME_TARGET, MEMORY_TARGET = 20, 12


def ratio(slow: Cost | None, fast: Cost | None) -> str:
    if not (slow and fast):
        return "-"
    factor = slow.seconds / fast.seconds
    return f"{factor:.1f}x" if factor >= 1 else f"{factor:.2g}x"


@dataclass(frozen=True)
class Benchmark:
    depan: Path
    baseline: Path
    runs: int
    limit: float
    by_cpu: bool

    def analyse(self, module: Path, jobs: int = 1) -> Command:
        return [self.depan, module, "--json", "--compact", "--jobs", str(jobs)]

    def graph(self, module: Path) -> Command:
        return [*self.analyse(module), "--graph-only"]

    def report(self, module: Path) -> Command:
        return [self.depan, module, "--jobs", "1"]

    def costs(self, *commands: Command) -> list[Cost | None]:
        return compare(commands, self.runs, self.limit, self.by_cpu)

    def cell(self, cost: Cost | None) -> str:
        return f"{cost.seconds * 1000:,.1f} ms, {cost.megabytes:.0f} MB" if cost else f"over {self.limit:g} s"

    def against_llvm(self, title: str, modules: list[Path]) -> dict[Path, list[Cost | None]]:
        """Prints a table, and returns the costs of LLVM and of depan with one job."""
        jobs = {1: "1 job"} if self.by_cpu else {CORES: f"{CORES} jobs"} | {1: "1 job"}
        counts = sorted(jobs)
        headings = [heading for count in counts for heading in (f"depan, {jobs[count]}", "Speed-up")]
        table(title, "Input", "Size", "Pairs", "LLVM", *headings, "`--graph-only`", "Speed-up")
        costs = {}
        for module in modules:
            commands = [*(self.analyse(module, count) for count in counts), self.graph(module)]
            llvm, *ours = self.costs([self.baseline, module], *commands)
            pairs = f"{json.loads(output(self.baseline, module))['pairs']:,}" if llvm else "-"
            cells = [cell for cost in ours for cell in (self.cell(cost), ratio(llvm, cost))]
            row(module.stem, f"{module.stat().st_size / 1000:,.0f} kB", pairs, self.cell(llvm), *cells)
            costs[module] = [llvm, ours[0]]
        return costs

    def kernels(self) -> None:
        self.against_llvm("Kernels", [inputs.empty(), *kernels.by_language().values()])

    def programs(self) -> None:
        self.against_llvm("Whole programs", libraries.programs())

    def libraries(self) -> None:
        self.against_llvm("Libraries", libraries.linked_at_both_levels())

    def hard(self) -> None:
        self.against_llvm("Hard LAPACK files", libraries.hard())

    def work(self) -> None:
        modules = libraries.linked_at_both_levels()
        table("Millions of instructions", "Input", "depan, 1 job", "`--graph-only`")
        for module in modules:
            counts = map(instructions, (self.analyse(module), self.graph(module)))
            row(module.stem, *(f"{count / 1e6:,.0f}" for count in counts))

    def scaling(self) -> None:
        sizes = inputs.scaling()
        costs = self.against_llvm("Generated inputs", [module for pair in sizes for module in pair])
        table("Time for ten times the input", "Inputs", "LLVM", "depan, 1 job")
        for small, large in sizes:
            row(f"{small.stem} to {large.stem}", *map(ratio, costs[large], costs[small]))

    def growth(self) -> None:
        targets = f"Time (target {TIME_TARGET}x)", f"Memory (target {MEMORY_TARGET}x)"
        table("The text report of ten times the nest", "Inputs", "Small", "Large", *targets)
        for modules in inputs.growth():
            small, large = self.costs(*map(self.report, modules))
            memory = f"{large.megabytes / small.megabytes:.1f}x" if small and large else "-"
            names = " to ".join(module.stem for module in modules)
            row(names, self.cell(small), self.cell(large), ratio(large, small), memory)

    def polly(self) -> None:
        module = inputs.affine_kernels()
        functions = len(kernels.defined_functions(module))
        regions = output(*POLLY, module).count("RAW dependences:")
        polly, depan = self.costs([*POLLY, module], self.analyse(module))
        table("Polly", "Input", "Kernels", "Regions that Polly models", "Polly", "depan, 1 job", "Speed-up")
        row(module.stem, str(functions), str(regions), self.cell(polly), self.cell(depan), ratio(polly, depan))

    def stress(self) -> None:
        modules = inputs.stress()
        table("Stress inputs", "Input", "depan, 1 job")
        for module in modules:
            row(module.stem, *map(self.cell, self.costs(self.analyse(module))))

    def run_time(self) -> None:
        launcher.run_times(self.depan, self.runs, self.limit)

    def lapack_tests(self) -> None:
        launcher.lapack_tests(self.depan)


PARTS: dict[str, Callable[[Benchmark], None]] = {
    part.__name__: part
    for part in (
        Benchmark.kernels,
        Benchmark.programs,
        Benchmark.libraries,
        Benchmark.hard,
        Benchmark.work,
        Benchmark.scaling,
        Benchmark.growth,
        Benchmark.polly,
        Benchmark.stress,
        Benchmark.run_time,
        Benchmark.lapack_tests,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to run")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each command, at least (default: 3)")
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a run is given up (default: 60)")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, and only with one job")
    parser.add_argument("--depan", type=build.existing_binary, help="time this binary instead of building one")
    options = parser.parse_args()

    build.WORK.mkdir(parents=True, exist_ok=True)
    build.install_packages()
    depan = options.depan or build.build_depan()
    benchmark = Benchmark(depan, build.build_llvm_tool(BASELINE, "-O2"), options.runs, options.limit, options.cpu)

    processor = re.findall(r"Model name: *(.*)", output("lscpu"))[0]
    print(f"{processor}, {CORES} cores; LLVM {build.llvm_version()}.")
    for part in options.only:
        PARTS[part](benchmark)


if __name__ == "__main__":
    main()
