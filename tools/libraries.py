"""Compiles real libraries, whose sources come in crates, to the IR that a vectorizer would see."""

import json
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools.build import WORK, is_stale
from tools.processes import CORES, output, run

BEFORE_VECTORIZING = ["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"]
UNOPTIMIZED = ["-g"]


@dataclass(frozen=True)
class Library:
    crate: str
    version: str
    sources: Sequence[str]
    flags: Sequence[str] = ()

    def fetch(self) -> Path:
        """Has cargo download the crate, and returns its folder."""
        manifest = WORK / "sources" / "Cargo.toml"
        manifest.parent.mkdir(parents=True, exist_ok=True)
        manifest.write_text(f"""
            workspace = {{}}
            package = {{ name = "sources", edition = "2024" }}
            lib.path = "unused.rs"
            dependencies.{self.crate} = {{ version = "={self.version}", default-features = false }}
        """)
        packages = json.loads(run("cargo", "metadata", "--format-version=1", "--manifest-path", manifest))["packages"]
        return next(Path(package["manifest_path"]).parent for package in packages if package["name"] == self.crate)


LAPACK = Library("netlib-src", "0.9.0", ["source/BLAS/SRC/d*.f", "source/SRC/dla[a-h]*.f", "source/SRC/dge*.f"])
WEBP = Library(
    "libwebp-sys",
    "0.14.5",
    [f"vendor/src/{part}/*.c" for part in ("dec", "enc", "utils", "dsp")],
    # Without SSE2 the library uses its plain loops in place of intrinsics.
    ["-Ivendor", "-U__SSE2__", "-DNDEBUG", "-fno-math-errno"],
)
LIBRARIES = {"lapack": LAPACK, "webp": WEBP}
# Each of these is one large file.
PROGRAMS = {
    "sqlite": Library("libsqlite3-sys", "0.41.0", ["sqlite3/sqlite3.c"]),
    "zstd_lazy": Library("zstd-sys", "2.2.1", ["zstd/lib/compress/zstd_lazy.c"]),
}

# Eigenvalue routines of LAPACK: deep nests with many accesses to the same matrices.
HARD_ROUTINES = ["dlaqr5", "dlahqr", "dhgeqz", "dtgevc", "dsbgst"]
HARD_LEVELS = {"O0": UNOPTIMIZED, "O2": BEFORE_VECTORIZING, "O3": ["-O3", "-march=x86-64-v3"]}


def files_matching(root: Path, patterns: Sequence[str]) -> list[Path]:
    return sorted(source for pattern in patterns for source in root.glob(pattern))


def compiler_of(source: Path) -> str:
    return "clang-22" if source.suffix == ".c" else "flang-22"


def translate(root: Path, source: Path, flags: Sequence[str], module: Path) -> Path:
    """Compiles `source` to IR with named values and loops in the form that LLVM's loop passes are given."""
    compiler = compiler_of(source)
    with tempfile.NamedTemporaryFile(suffix=".ll") as compiled:
        output(compiler, *flags, "-w", "-S", "-emit-llvm", source.relative_to(root), "-o", compiled.name, cwd=root)
        output("opt-22", "-S", "-passes=instnamer,loop-simplify,lcssa", compiled.name, "-o", module)
    return module


def link(library: Library, level: Sequence[str], module: Path) -> None:
    root = library.fetch()
    sources = files_matching(root, library.sources)
    flags = [*level, *library.flags]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(CORES) as pool:
        parts = pool.map(
            lambda source: translate(root, source, flags, Path(scratch, f"{source.parent.name}-{source.stem}.ll")),
            sources,
        )
        output("llvm-link-22", "-S", *parts, "-o", module)


def linked(level: Sequence[str] = BEFORE_VECTORIZING, suffix: str = "") -> list[Path]:
    """One module for each library."""
    modules = []
    for name, library in LIBRARIES.items():
        modules.append(WORK / f"{name}{suffix}.ll")
        if is_stale(modules[-1]):
            link(library, level, modules[-1])
    return modules


def linked_at_both_levels() -> list[Path]:
    """Each library before vectorizing, and then each without optimization."""
    return linked() + linked(UNOPTIMIZED, "-O0")


def programs() -> list[Path]:
    """One module for each program, as clang leaves it."""
    modules = []
    for name, program in PROGRAMS.items():
        module = WORK / f"{name}.ll"
        if is_stale(module):
            [source] = files_matching(program.fetch(), program.sources)
            run("clang-22", *BEFORE_VECTORIZING, "-S", "-emit-llvm", source, "-o", module)
        modules.append(module)
    return modules


def hard() -> list[Path]:
    """One module for each hard routine at each level."""
    root = LAPACK.fetch()
    modules = []
    for level, flags in HARD_LEVELS.items():
        for routine in HARD_ROUTINES:
            modules.append(WORK / f"{routine}-{level}.ll")
            if is_stale(modules[-1]):
                translate(root, root / "source" / "SRC" / f"{routine}.f", flags, modules[-1])
    return modules
