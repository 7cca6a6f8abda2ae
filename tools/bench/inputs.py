"""Makes the inputs that only the benchmark uses."""

from collections.abc import Callable
from pathlib import Path

from tools import kernels
from tools.bench import generated, large_nests
from tools.build import WORK
from tools.processes import run


def affine_kernels() -> Path:
    """The C kernels whose dependences follow from their IR alone."""
    affine = WORK / "affine.ll"
    run("llvm-extract-22", "-S", "--rfunc=^static_", kernels.by_language()["c"], "-o", affine)
    return affine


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
