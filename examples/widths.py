#!/usr/bin/env python3
"""Lists the loops that can run at a given vector width, and what stops the others.

depan examples/loop.ll --json --compact | python3 examples/widths.py 8
"""

import json
import sys
from collections.abc import Iterator
from typing import Any


def judge(function: dict[str, Any], loop: dict[str, Any], lanes: int) -> str:
    verdict = loop["verdict"]

    def allows(width: int | None) -> bool:
        return width is None or width >= lanes

    if verdict["obstacles"]:
        return "no: " + ", ".join(obstacle["kind"] for obstacle in verdict["obstacles"])
    if allows(loop["max_safe_width"]):
        return "yes"
    if allows(verdict["width_under_checks"]):
        return "if " + " and ".join(function["checks"][check]["text"] for check in verdict["checks"])
    edge = verdict["blockers"][0]["dependence"]
    return f"no: {edge['kind']} dependence from access {edge['source']} to {edge['sink']}"


def documents(text: str) -> Iterator[dict[str, Any]]:
    """depan writes one for each input."""
    decoder = json.JSONDecoder()
    while text := text.lstrip():
        document, end = decoder.raw_decode(text)
        yield document
        text = text[end:]


def main() -> None:
    lanes = int(sys.argv[1]) if len(sys.argv) > 1 else 8
    for document in documents(sys.stdin.read()):
        for function in document["functions"]:
            parents = {loop["parent"] for loop in function["loops"]}
            for loop in function["loops"]:
                if loop["id"] not in parents:
                    print(f"{function['name']} %{loop['header']}: {judge(function, loop, lanes)}")


if __name__ == "__main__":
    main()
