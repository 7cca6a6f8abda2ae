"""Installs and builds the programs that measure, and the one that is measured. What is up to date is kept."""

import argparse
import json
from pathlib import Path

from tools.processes import ROOT, output, run

WORK = ROOT / "target" / "tools"
PACKAGES = "clang-22 flang-22 llvm-22-dev time valgrind libblas-test liblapack-test"


def is_stale(product: Path, *sources: Path) -> bool:
    return not product.exists() or any(source.stat().st_mtime > product.stat().st_mtime for source in sources)


def install_packages() -> None:
    run("sh", "-ec", f". scripts/packages.sh; install_packages $build_packages {PACKAGES}")


def llvm_version() -> str:
    return output("llvm-config-22", "--version").strip()


def existing_binary(argument: str) -> Path:
    """For `argparse`: the path of a binary to measure. It is made absolute, since commands run in other folders."""
    path = Path(argument)
    if not path.is_file():
        raise argparse.ArgumentTypeError(f"there is no file {argument}")
    return path.resolve()


def build_depan() -> Path:
    messages = run("cargo", "build", "--release", "--package=depan-cli", "--message-format=json-render-diagnostics")
    return next(Path(path) for line in messages.splitlines() if (path := json.loads(line).get("executable")))


def build_llvm_tool(source: Path, level: str = "-O0") -> Path:
    """Builds a C++ program that uses LLVM's libraries."""
    program = WORK / source.stem
    if is_stale(program, source):
        WORK.mkdir(parents=True, exist_ok=True)
        flags = output("llvm-config-22", "--cxxflags", "--ldflags", "--libs").split()
        run("clang++-22", level, source, *flags, "-o", program)
    return program
