"""Scores the claims about a function against what it did. docs/precision.md defines the figures."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tools.precision.claims import Claims, Vector, flip
from tools.precision.observe import Observed


@dataclass(frozen=True)
class Score:
    # What occurred though it was ruled out, in words.
    misses: list[str]
    pairs: int
    exact_pairs: int
    carry_free_loops: int
    proved_loops: int


def total(scores: list[Score]) -> Score:
    return Score(
        [miss for score in scores for miss in score.misses],
        sum(score.pairs for score in scores),
        sum(score.exact_pairs for score in scores),
        sum(score.carry_free_loops for score in scores),
        sum(score.proved_loops for score in scores),
    )


def misses(function: Observed, claims: Claims) -> Iterator[str]:
    for (source, sink), seen in function.vectors.items():
        for directions, ranges in seen.items():
            met = f"access {source} -> {sink} [{' '.join(directions)}] at distances {ranges}"
            if not any(vector.covers(directions, ranges) for vector in claims.vectors[source, sink]):
                yield f"{met} is ruled out"
            # In lockstep, a sink that comes first in the body overtakes its source unless they are a width apart.
            if claims.widths and directions.lstrip("=") == "<" and source in function.accesses[sink].precedes:
                width = claims.widths[function.headers[function.accesses[sink].nest[-1]]]
                if width is None or width > ranges[-1][0]:
                    yield f"{met} forbids the claimed width, {width or 'any'}"


def forward_directions(vectors: list[Vector]) -> set[str]:
    """The directions that `vectors` allow in which the source runs first."""
    allowed = ("".join(signs) for vector in vectors for signs in itertools.product(*vector.signs))
    return {directions for directions in allowed if not directions.lstrip("=").startswith(">")}


def either_order(a: int, b: int, a_first: Iterable[str], b_first: Iterable[str]) -> set[str]:
    """The directions from `a` to `b`, whichever runs first. An instance does not depend on itself."""
    merged = {*a_first, *map(flip, b_first)}
    return {directions for directions in merged if a != b or directions.strip("=")}


def carriers(loops: list[int], vectors: set[str]) -> set[int]:
    return {loops[len(vector) - len(vector.lstrip("="))] for vector in vectors if vector.strip("=")}


def score(function: Observed, claims: Claims) -> Score:
    pairs = exact_pairs = 0
    carry_free = {loop for access in function.ran for loop in function.accesses[access].nest}
    claimed_carriers: set[int] = set()
    for a, b in itertools.combinations_with_replacement(sorted(function.ran), 2):
        loops = function.common_loops(a, b)
        if not loops or not (function.accesses[a].store or function.accesses[b].store):
            continue
        seen = either_order(a, b, function.vectors[a, b], function.vectors[b, a])
        claimed = either_order(a, b, forward_directions(claims.vectors[a, b]), forward_directions(claims.vectors[b, a]))
        pairs += 1
        exact_pairs += seen == claimed
        carry_free -= carriers(loops, seen)
        claimed_carriers |= carriers(loops, claimed)
    return Score(
        list(misses(function, claims)), pairs, exact_pairs, len(carry_free), len(carry_free - claimed_carriers)
    )
