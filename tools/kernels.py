"""Compiles the kernels of tests/kernels/ to IR."""

import functools
import re
from pathlib import Path

from tools.build import WORK
from tools.processes import ROOT, run

SOURCES = ROOT / "tests" / "kernels"
MODULES = WORK / "kernels"


@functools.cache
def all_modules() -> list[Path]:
    """They are built afresh in each run, which is quick, so that they follow a change of compiler."""
    for old in MODULES.rglob("*.ll"):
        old.unlink()
    run(SOURCES / "build.sh", MODULES)
    return sorted(MODULES.glob("*.ll")) + sorted(MODULES.glob("own/*.ll"))


def by_language() -> dict[str, Path]:
    """The main module of each language, without those of own/."""
    return {module.stem: module for module in all_modules() if module.parent == MODULES}


def defined_functions(module: Path) -> list[str]:
    return re.findall(r"^define [^@]*@(\w+)\(", module.read_text(), re.MULTILINE)
