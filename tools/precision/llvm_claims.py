"""Reads claims from the text of LLVM's `print<da>`."""

import functools
import itertools
import math
import re
import subprocess
from pathlib import Path

from tools.precision.claims import ANY_SIGN, Claims, Vector
from tools.precision.observe import Observed

HEADING = re.compile(r"^.*'Dependence Analysis' for function '(.*)':$", re.MULTILINE)
ANSWER = re.compile(r"--> Dst:(.*)\n(?:.*\n)*?\s*da analyze - (.*)(\n\s*Runtime Assumptions)?")
LOAD_OR_STORE = re.compile(r"\s*(%.+? = load|store) ")
# The innermost part of a symbolic distance, with its flags and loop.
SUBEXPRESSION = re.compile(r"(\([^()]*\)|\{[^{}]*\})(<[^ ]+>)?")


@functools.cache
def analyse(module: Path) -> dict[str, str]:
    """The text for each function."""
    command: list[str | Path] = ["opt-22", "-passes=print<da>", "-disable-output", module]
    parts = HEADING.split(subprocess.run(command, check=True, capture_output=True, text=True).stderr)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def parse_level(word: str) -> tuple[str, int | None]:
    if re.fullmatch(r"-?\d+", word):
        distance = int(word)
        return "<" if distance > 0 else ">" if distance < 0 else "=", distance
    return word if re.fullmatch("[<=>]+", word) else ANY_SIGN, None


def parse_vector(answer: str, depth: int) -> Vector:
    # What follows "/ assuming" describes the loops as if they were fused.
    brackets = re.search(r"\[(.*?)(\|<)?\]", answer.split("/ assuming")[0])
    if not brackets or answer.startswith("confused"):
        return Vector([ANY_SIGN] * depth, [None] * depth)
    text = brackets[1]
    while SUBEXPRESSION.search(text):
        text = SUBEXPRESSION.sub("*", text)
    # A "p" beside a direction suggests peeling.
    levels = [parse_level(word.strip("p")) for word in text.split()]
    return Vector([signs for signs, _ in levels], [distance for _, distance in levels])


def claims(text: str, function: Observed, assume_checks: bool) -> Claims:
    # Each instruction that touches memory is paired with itself and every later one, so the first rows list them all.
    rows = ANSWER.findall(text)
    count = math.isqrt(2 * len(rows))
    traced = [index for index in range(count) if LOAD_OR_STORE.match(rows[index][0])]
    if count * (count + 1) // 2 != len(rows) or len(traced) != len(function.accesses):
        raise SystemExit(f"LLVM's answers do not match the accesses of {function.name}")
    positions = {index: position for position, index in enumerate(traced)}
    result = Claims()
    for (i, j), (_, answer, assumptions) in zip(itertools.combinations_with_replacement(range(count), 2), rows):
        if assumptions and not assume_checks:
            answer = "confused"
        if i in positions and j in positions and not answer.startswith("none"):
            a, b = positions[i], positions[j]
            vector = parse_vector(answer, len(function.common_loops(a, b)))
            result.vectors[a, b].append(vector)
            result.vectors[b, a].append(vector.reversed())
    return result
