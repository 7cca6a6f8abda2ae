"""Compiles numerical and image libraries, whose sources come in crates, to the IR that a vectorizer would see."""

import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.prepare import BEFORE_VECTORIZING, WORK, fetch_crate, is_stale, output


@dataclass(frozen=True)
class Library:
    crate: str
    version: str
    sources: Sequence[str]
    flags: Sequence[str] = ()


LAPACK = Library("netlib-src", "0.9.0", ["source/BLAS/SRC/d*.f", "source/SRC/dla[a-h]*.f", "source/SRC/dge*.f"])
WEBP = Library(
    "libwebp-sys",
    "0.14.5",
    [f"vendor/src/{part}/*.c" for part in ("dec", "enc", "utils", "dsp")],
    # Without SSE2 the library uses its plain loops in place of intrinsics.
    ["-Ivendor", "-U__SSE2__", "-DNDEBUG", "-fno-math-errno"],
)
LIBRARIES = {"lapack": LAPACK, "webp": WEBP}

# Eigenvalue routines of LAPACK: deep nests with many accesses to the same matrices.
HARD_ROUTINES = ["dlaqr5", "dlahqr", "dhgeqz", "dtgevc", "dsbgst"]
HARD_LEVELS = {"O0": ["-g"], "O2": BEFORE_VECTORIZING, "O3": ["-O3", "-march=x86-64-v3"]}


def translate(root: Path, source: Path, flags: Sequence[str], module: Path) -> Path:
    """Compiles `source` to IR with named values and loops in the form that LLVM's loop passes are given."""
    compiler = "clang-22" if source.suffix == ".c" else "flang-22"
    with tempfile.NamedTemporaryFile(suffix=".ll") as compiled:
        output(compiler, *flags, "-w", "-S", "-emit-llvm", source.relative_to(root), "-o", compiled.name, cwd=root)
        output("opt-22", "-S", "-passes=instnamer,loop-simplify,lcssa", compiled.name, "-o", module)
    return module


def link(library: Library, module: Path) -> None:
    root = fetch_crate(library.crate, library.version)
    sources = sorted(source for pattern in library.sources for source in root.glob(pattern))
    flags = [*BEFORE_VECTORIZING, *library.flags]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        parts = pool.map(
            lambda source: translate(root, source, flags, Path(scratch, f"{source.parent.name}-{source.stem}.ll")),
            sources,
        )
        output("llvm-link-22", "-S", *parts, "-o", module)


def linked() -> list[Path]:
    """One module for each library."""
    modules = []
    for name, library in LIBRARIES.items():
        modules.append(WORK / f"{name}.ll")
        if is_stale(modules[-1]):
            link(library, modules[-1])
    return modules


def hard() -> list[Path]:
    """One module for each hard routine at each level."""
    root = fetch_crate(LAPACK.crate, LAPACK.version)
    modules = []
    for level, flags in HARD_LEVELS.items():
        for routine in HARD_ROUTINES:
            modules.append(WORK / f"{routine}-{level}.ll")
            if is_stale(modules[-1]):
                translate(root, root / "source" / "SRC" / f"{routine}.f", flags, modules[-1])
    return modules
