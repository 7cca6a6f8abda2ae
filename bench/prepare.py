"""Installs and builds what the benchmark runs, and makes its inputs. What is up to date is kept."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from bench import generated, large_nests

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "bench"
KERNELS = ROOT / "tests" / "kernels"

PACKAGES = "clang-22 flang-22 llvm-22-dev time libblas-test liblapack-test"
BEFORE_VECTORIZING = ["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"]
CLANG = ["clang-22", *BEFORE_VECTORIZING, "-S", "-emit-llvm"]
# The name of each input, with the crate and version that hold its source, and the path in there.
PROGRAMS = {
    "sqlite": ("libsqlite3-sys", "0.41.0", "sqlite3/sqlite3.c"),
    "zstd_lazy": ("zstd-sys", "2.2.1", "zstd/lib/compress/zstd_lazy.c"),
}


def run(*command: str | Path) -> str:
    print("+", shlex.join(map(str, command)), file=sys.stderr)
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout


def output(*command: str | Path, cwd: Path | None = None, limit: float | None = None) -> str:
    """Like `run` for a command of which there are many: it is shown only if it fails."""
    result = subprocess.run(command, check=False, capture_output=True, text=True, cwd=cwd, timeout=limit)
    if result.returncode != 0:
        raise SystemExit(f"{shlex.join(map(str, command))} failed with status {result.returncode}:\n{result.stderr}")
    return result.stdout


def is_stale(product: Path, *sources: Path) -> bool:
    return not product.exists() or any(source.stat().st_mtime > product.stat().st_mtime for source in sources)


def install_packages() -> None:
    run("sh", "-ec", f". scripts/packages.sh; install_packages $build_packages {PACKAGES}")


def build_depan() -> Path:
    messages = run("cargo", "build", "--release", "--package=depan-cli", "--message-format=json-render-diagnostics")
    return next(Path(path) for line in messages.splitlines() if (path := json.loads(line).get("executable")))


def build_llvm_tool(source: Path, folder: Path, level: str = "-O0") -> Path:
    program = folder / source.stem
    if is_stale(program, source):
        folder.mkdir(parents=True, exist_ok=True)
        flags = output("llvm-config-22", "--cxxflags", "--ldflags", "--libs").split()
        run("clang++-22", level, source, *flags, "-o", program)
    return program


def build_baseline() -> Path:
    return build_llvm_tool(ROOT / "bench" / "baseline.cpp", WORK, "-O2")


def kernels() -> list[Path]:
    folder = WORK / "kernels"
    modules = [folder / f"{language}.ll" for language in ("c", "cpp", "fortran", "rust")]
    if any(is_stale(module, *KERNELS.iterdir()) for module in modules):
        run(KERNELS / "build.sh", folder)
    return modules


def affine_kernels() -> Path:
    """The C kernels whose dependences follow from their IR alone."""
    source, affine = kernels()[0], WORK / "kernels" / "affine.ll"
    if is_stale(affine, source):
        run("llvm-extract-22", "-S", "--rfunc=^static_", source, "-o", affine)
    return affine


def fetch_crate(name: str, version: str) -> Path:
    """Has cargo download a crate, and returns its folder."""
    manifest = WORK / "sources" / "Cargo.toml"
    manifest.parent.mkdir(parents=True, exist_ok=True)
    manifest.write_text(f"""
        workspace = {{}}
        package = {{ name = "sources", edition = "2024" }}
        lib.path = "unused.rs"
        dependencies.{name} = {{ version = "={version}", default-features = false }}
    """)
    packages = json.loads(run("cargo", "metadata", "--format-version=1", "--manifest-path", manifest))["packages"]
    return next(Path(package["manifest_path"]).parent for package in packages if package["name"] == name)


def programs() -> list[Path]:
    modules = []
    for name, (crate, version, source) in PROGRAMS.items():
        modules.append(WORK / f"{name}.ll")
        if is_stale(modules[-1]):
            run(*CLANG, fetch_crate(crate, version) / source, "-o", modules[-1])
    return modules


def generate(shape: Callable[[int], str], size: int) -> Path:
    path = WORK / f"{shape.__name__}-{size}.ll"
    path.write_text(shape(size))
    return path


def scaling() -> list[tuple[Path, Path]]:
    return [(generate(shape, size), generate(shape, 10 * size)) for shape, size in generated.SCALING]


def growth() -> list[tuple[Path, Path]]:
    return [(generate(shape, small), generate(shape, large)) for shape, small, large in large_nests.GROWTH]


def stress() -> list[Path]:
    return [generate(shape, size) for shape, size in generated.STRESS]


def empty() -> Path:
    """A module without functions, whose time is that of starting the process."""
    path = WORK / "empty.ll"
    path.write_text(generated.LAYOUT)
    return path
