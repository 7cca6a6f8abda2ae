"""What an analyser says of a function, in a form that is the same for depan and LLVM."""

from collections import defaultdict
from dataclasses import dataclass, field

from tools.precision.observe import Pair, Ranges

ANY_SIGN = "<=>"


def flip(signs: str) -> str:
    return signs.translate(str.maketrans("<>", "><"))


@dataclass(frozen=True)
class Vector:
    # For each level, the signs that it allows, and the distance if that is one constant.
    signs: list[str]
    distances: list[int | None]
    # A lower bound on the distance in the carrying loop.
    min_distance: int | None = None

    def covers(self, directions: str, ranges: Ranges) -> bool:
        if len(directions) != len(self.signs):
            return False
        carrier = directions.find("<")
        if self.min_distance and carrier >= 0 and ranges[carrier][0] < self.min_distance:
            return False
        return all(
            sign in allowed and (distance is None or least == distance == greatest)
            for sign, allowed, distance, (least, greatest) in zip(directions, self.signs, self.distances, ranges)
        )

    def reversed(self) -> "Vector":
        return Vector([flip(signs) for signs in self.signs], [distance and -distance for distance in self.distances])


@dataclass
class Claims:
    vectors: defaultdict[Pair, list[Vector]] = field(default_factory=lambda: defaultdict(list))
    # By header, how many iterations may run in lockstep; None for any number. Empty if the analyser does not say.
    widths: dict[str, int | None] = field(default_factory=dict)
