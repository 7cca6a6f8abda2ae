"""Evaluates the run-time checks of depan's JSON, over unbounded integers as docs/json.md defines them."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
# The name of a value, and whether it is read as signed.
Operand = tuple[str, bool]

VARIADIC: dict[str, Callable[[list[int]], int]] = {
    "and": all,
    "or": any,
    "add": sum,
    "mul": math.prod,
    "min": min,
    "max": max,
}
BINARY: dict[str, Callable[[int, int], int]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "floordiv")
}


def operands(tree: Json) -> set[Operand]:
    if "value" in tree:
        return {(tree["value"], tree["signed"])}
    return {operand for argument in tree.get("args", []) for operand in operands(argument)}


def evaluate(tree: Json, values: Mapping[Operand, int]) -> int:
    if "const" in tree:
        return int(tree["const"])
    if "value" in tree:
        return values[tree["value"], tree["signed"]]
    arguments = [evaluate(argument, values) for argument in tree["args"]]
    return VARIADIC[tree["op"]](arguments) if tree["op"] in VARIADIC else BINARY[tree["op"]](*arguments)


@dataclass(frozen=True)
class Check:
    text: str
    # The header of the loop on entry to which it is made; None for the entry to the function.
    loop: str | None
    condition: Json

    @property
    def operands(self) -> list[Operand]:
        return sorted(operands(self.condition))

    def holds(self, words: Sequence[int]) -> bool:
        """`words` are the operands, each extended to 64 bits and read as unsigned."""
        values = {
            (name, signed): word - 2**64 if signed and word >= 2**63 else word
            for (name, signed), word in zip(self.operands, words, strict=True)
        }
        return bool(evaluate(self.condition, values))
