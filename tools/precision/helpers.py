"""Builds the C++ programs that trace a kernel and ask LLVM for trip counts."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.build import WORK, build_llvm_tool, is_stale
from tools.precision.observe import Tracer
from tools.processes import run

SOURCES = Path(__file__).parent


def tracer() -> Tracer:
    WORK.mkdir(parents=True, exist_ok=True)
    source, runtime = SOURCES / "runtime.cpp", WORK / "runtime.o"
    with ThreadPoolExecutor() as pool:
        instrument = pool.submit(build_llvm_tool, SOURCES / "instrument.cpp")
        if is_stale(runtime, source):
            run("clang++-22", "-std=c++20", "-O2", "-c", source, "-o", runtime)
        return Tracer(instrument.result(), runtime)


def llvm_trip_counts() -> Path:
    return build_llvm_tool(SOURCES / "llvm_trip_counts.cpp")
