"""Builds the kernels and the tools that measure them, under target/precision/."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.prepare import KERNELS, ROOT, build_llvm_tool, is_stale, run
from precision.observe import Tracer

SOURCES = ROOT / "precision"
WORK = ROOT / "target" / "precision"


def kernel_modules() -> list[Path]:
    """They are built afresh, which is quick, so that they follow a change of compiler."""
    folder = WORK / "kernels"
    for old in folder.rglob("*.ll"):
        old.unlink()
    run(KERNELS / "build.sh", folder)
    return sorted(folder.glob("*.ll")) + sorted(folder.glob("own/*.ll"))


def tracer() -> Tracer:
    WORK.mkdir(parents=True, exist_ok=True)
    source, runtime = SOURCES / "runtime.cpp", WORK / "runtime.o"
    with ThreadPoolExecutor() as pool:
        instrument = pool.submit(build_llvm_tool, SOURCES / "instrument.cpp", WORK)
        if is_stale(runtime, source):
            run("clang++-22", "-std=c++20", "-O2", "-c", source, "-o", runtime)
        return Tracer(instrument.result(), runtime)


def llvm_trip_counts() -> Path:
    return build_llvm_tool(SOURCES / "llvm_trip_counts.cpp", WORK)
