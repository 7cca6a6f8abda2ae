"""Reads claims and checks from depan's JSON."""

import json
from pathlib import Path

from tools.precision.checks import Check, Json
from tools.precision.claims import ANY_SIGN, Claims, Vector
from tools.processes import output


def analyse(depan: Path, module: Path) -> dict[str, Json]:
    document = json.loads(output(depan, module, "--json", "--scope", "function"))
    return {function["name"]: without_plan_checks(function) for function in document["functions"]}


def without_plan_checks(function: Json) -> Json:
    """The graph's checks come first. That of a plan is meant to fail in a run that has the dependence."""
    named = [check for edge in function["dependences"] for vector in edge["vectors"] for check in vector["unless"]]
    return {**function, "checks": function["checks"][: max(named, default=-1) + 1]}


def checks(function: Json) -> list[Check]:
    headers = {None: None} | {loop["id"]: loop["header"] for loop in function["loops"]}
    return [Check(check["text"], headers[check["loop"]], check["condition"]) for check in function["checks"]]


def claims(function: Json, passed: set[int]) -> Claims:
    """What depan claims of the runs in which the checks `passed` hold."""
    traced = [access["id"] for access in function["accesses"] if access["opcode"] in ("load", "store")]
    positions = {access: position for position, access in enumerate(traced)}
    result = Claims()
    for loop in function["loops"]:
        verdict = loop["verdict"]
        guarded = verdict["checks"] and passed >= set(verdict["checks"])
        result.widths[loop["header"]] = verdict["width_under_checks"] if guarded else loop["max_safe_width"]
    for edge in function["dependences"]:
        if edge["source"] not in positions or edge["sink"] not in positions:
            continue
        for vector in edge["vectors"]:
            if not (vector["unless"] and passed >= set(vector["unless"])):
                signs = [sign.replace("*", ANY_SIGN) for sign in vector["direction"]]
                pair = positions[edge["source"]], positions[edge["sink"]]
                result.vectors[pair].append(Vector(signs, vector["distance"], vector["min_distance"]))
    return result
