"""Builds libraries with and without `depan cc`, checks that they compute the same, and times them."""

import os
import re
import statistics
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools import kernels, libraries
from tools.bench.measure import compare
from tools.build import WORK, is_stale
from tools.markdown import row, table
from tools.processes import CORES, output

WORKLOADS = Path(__file__).with_name("workloads")
# With functions aligned, a change in one does not move the loops of another across cache lines.
FLAGS = ["-O2", "-march=x86-64-v3", "-fPIC", "-w", "-mllvm", "-align-all-functions=6"]
DEBIAN = Path("/usr/lib/x86_64-linux-gnu")
# What the measured sources call, and no Debian library has.
CALLEES = {"lapack": ["source/SRC/dlarf1?.f", "source/SRC/dlaqp?rk.f"], "webp": ["vendor/sharpyuv/*.c"]}
EIGENVALUE_TESTS = "nep sep se2 svd dec ded dgg dgd dsb dsg dbal dbak dgbal dgbak dbb glm gqr gsv lse"
# Debian's double-precision test programs, each with what it reads.
LAPACK_TESTS = [
    ("blas/xblat1d", os.devnull),
    ("blas/xblat2d", "blas/dblat2.in"),
    ("blas/xblat3d", "blas/dblat3.in"),
    ("lapack/xlintstd", "lapack/dtest.in"),
    ("lapack/xlintstds", "lapack/dstest.in"),
    *(("lapack/xeigtstd", f"lapack/{name}.in") for name in EIGENVALUE_TESTS.split()),
]


@dataclass(frozen=True)
class Subject:
    """A library, whose workloads are in the file of its name."""

    name: str
    root: Path
    sources: list[Path]
    flags: list[str]

    @property
    def compiler(self) -> str:
        return libraries.compiler_of(self.sources[0])


def subject_named(name: str) -> Subject:
    if name == "kernels":
        return Subject(name, kernels.SOURCES, [kernels.SOURCES / "kernels.c"], ["-fno-math-errno"])
    library = libraries.LIBRARIES[name]
    root = library.fetch()
    sources = libraries.files_matching(root, [*library.sources, *CALLEES[name]])
    # The library's plain loops are wanted, at this level of the instruction set too.
    plain_loops = ["-U__SSE4_1__", "-U__AVX2__"] if name == "webp" else []
    return Subject(name, root, sources, [*library.flags, *plain_loops])


@dataclass(frozen=True)
class Build:
    library: Path
    program: Path


def compile_twice(command: list[str], source: Path, product: Path, folder: Path) -> None:
    """Cuts the pipeline where `depan cc` does, and starts it again on the same IR."""
    printing: list[str | Path] = [*command, "-mllvm", "-print-after=rpo-function-attrs", source, "-o", product]
    printed = subprocess.run(printing, cwd=folder, check=True, capture_output=True, text=True).stderr
    ir = product.with_suffix(".ll")
    ir.write_text(printed[printed.index("; ModuleID") :])
    output(command[0], *FLAGS, "-c", ir, "-o", product)


def build(subject: Subject, variant: str, depan: Path, *options: str) -> Build:
    """`variant` is `plain`, `twice`, `launched`, or `probed`, which is launched and counts its entries to guards."""
    folder = WORK / "launcher" / f"{subject.name}-{variant}{''.join(options)}"
    made = Build(folder / "library.so", folder / "workloads")
    uses_depan = variant in ("launched", "probed")
    if not is_stale(made.program, *WORKLOADS.iterdir(), *subject.sources, *([depan] if uses_depan else [])):
        return made
    folder.mkdir(parents=True, exist_ok=True)
    probe = ["--probe=count_entry"] if variant == "probed" else []
    launcher = [str(depan), "cc", *options, *probe, "--"] if uses_depan else []
    command = [*launcher, subject.compiler, *FLAGS, *subject.flags, "-c"]

    def compile_one(source: Path) -> Path:
        product = folder / f"{source.parent.name}-{source.stem}.o"
        if variant == "twice":
            compile_twice(command, source, product, subject.root)
        else:
            output(*command, source, "-o", product, cwd=subject.root)
        return product

    with ThreadPoolExecutor(CORES) as pool:
        objects = list(pool.map(compile_one, subject.sources))
    if probe:
        objects.append(folder / "probe.o")
        output("clang-22", *FLAGS, "-c", WORKLOADS / "probe.c", "-o", objects[-1])
    output(subject.compiler, "-shared", *objects, "-o", made.library)
    # The routines that were not built come from Debian's libraries, but for those in extended precision, which never run.
    rest = [DEBIAN / "lapack/liblapack.so.3", DEBIAN / "blas/libblas.so.3"] if subject.name == "lapack" else []
    driver = ["-O1", "-std=c17", "-w", f"-I{subject.root / 'vendor'}", str(WORKLOADS / f"{subject.name}.c")]
    output("clang-22", *driver, made.library, *rest, "-lm", "-Wl,--allow-shlib-undefined", "-o", made.program)
    return made


def entries(stderr: str) -> Counter[str]:
    return Counter({copy: int(count) for count, copy in re.findall(r"(\d+) (slow|fast)\b", stderr)})


def fast_share(counts: Counter[str]) -> str:
    return f"{counts['fast'] / counts.total():.1%} of {counts.total():,}" if counts.total() else "-"


def code_bytes(library: Path) -> int:
    sections = (line.split() for line in output("size", "-A", library).splitlines())
    return sum(int(fields[1]) for fields in sections if fields[:1] == [".text"])


def run_times(depan: Path, runs: int, limit: float) -> None:
    for subject in map(subject_named, ["kernels", "lapack", "webp"]):
        builds = [build(subject, variant, depan) for variant in ("plain", "twice", "launched")]
        probed = build(subject, "probed", depan).program
        columns = "Plain", "Pipeline twice", "With `depan cc`", "Entries to the fast copy"
        table(f"Run time of {subject.name}", "Workload", *columns)
        gains = []
        for name in output(probed).split():
            if len({output(made.program, name) for made in builds}) > 1:
                raise SystemExit(f"{name} of {subject.name} computes something else when it is built with depan cc")
            counts = entries(subprocess.run([probed, name], check=True, capture_output=True, text=True).stderr)
            costs = compare([[made.program, name] for made in builds], runs, limit, by_cpu=True)
            times = [cost.seconds for cost in costs if cost]
            if len(times) < len(builds):
                raise SystemExit(f"{name} of {subject.name} takes more than {limit:g} s")
            gains.append([times[0] / time for time in times[1:]])
            row(name, f"{times[0] * 1000:,.0f} ms", *(f"{gain:.2f}x" for gain in gains[-1]), fast_share(counts))
        row("Geometric mean", "", *(f"{statistics.geometric_mean(column):.2f}x" for column in zip(*gains)), "")
        plain, *others = (code_bytes(made.library) for made in builds)
        row("Size of the code", f"{plain / 1024:,.0f} KiB", *(f"{size / plain - 1:+.0%}" for size in others), "")


def run_lapack_test(library: Path, program: str, given: str) -> tuple[list[str], Counter[str]]:
    """What a test program reports, but for its times, with `library` in front of Debian's."""
    paths = {"LD_PRELOAD": str(library), "LD_LIBRARY_PATH": f"{DEBIAN / 'blas'}:{DEBIAN / 'lapack'}"}
    with tempfile.TemporaryDirectory() as folder, (DEBIAN / given).open() as stdin:
        result = subprocess.run(
            [DEBIAN / program], stdin=stdin, cwd=folder, env=paths, check=True, capture_output=True, text=True
        )
        report = result.stdout + "".join(path.read_text() for path in sorted(Path(folder).iterdir()))
    return [line for line in report.splitlines() if "Total time" not in line], entries(result.stderr)


def lapack_tests(depan: Path) -> None:
    subject = subject_named("lapack")
    builds = [build(subject, "plain", depan).library]
    # The tests' matrices are so small that a guard would otherwise never choose a fast copy.
    builds += [build(subject, variant, depan, "--everywhere").library for variant in ("launched", "probed")]
    columns = "Runs, each with the same report as without `depan cc`", "Lines that say passed", "Lines that say failed"
    table("Debian's tests of BLAS and LAPACK", *columns, "Entries to the fast copy", text_columns=0)
    lines: list[str] = []
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(CORES) as pool:
        jobs = [[pool.submit(run_lapack_test, library, *test) for library in builds] for test in LAPACK_TESTS]
        for test, (plain, launched, probed) in zip(LAPACK_TESTS, jobs):
            if plain.result()[0] != launched.result()[0]:
                raise SystemExit(f"{' < '.join(test)} reports something else when LAPACK is built with depan cc")
            lines += launched.result()[0]
            counts += probed.result()[1]
    passed, failed = (sum(word in line.lower() for line in lines) for word in ("pass", "fail"))
    row(len(jobs), passed, failed, fast_share(counts))
