"""Times whole processes side by side."""

import re
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

TIMED_OUT = 124  # The exit status of `timeout`.
# Short commands are repeated until a comparison has taken this long, to steady their medians.
LEAST_SECONDS = 1.0


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def peak_megabytes(command: Command, limit: float) -> float | None:
    """None if `command` takes more than `limit` seconds."""
    # A direct child would inherit this interpreter's peak, which is above that of a small run.
    watched = ["time", "--format=%M", "timeout", "--foreground", str(limit), *command]
    result = subprocess.run(watched, check=False, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if result.returncode == TIMED_OUT:
        return None
    if result.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return int(result.stderr.split()[-1]) * 1024 / 1e6


def instructions(command: Command) -> int:
    """How many instructions `command` executes, which does not depend on what else the machine is doing."""
    counted = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null", *command]
    result = subprocess.run(counted, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    return int(re.findall(r"I +refs: +([\d,]+)", result.stderr)[0].replace(",", ""))


def cpu_clock() -> float:
    """The user and system time of all children so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(command: Command, clock: Callable[[], float]) -> float:
    start = clock()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return clock() - start


def compare(commands: Sequence[Command], runs: int, limit: float, by_cpu: bool) -> list[Cost | None]:
    """The cost of each command, or None past the limit. They take turns, so a drift in speed affects all alike."""
    peaks = [peak_megabytes(command, limit) for command in commands]
    finishing = [command for command, peak in zip(commands, peaks) if peak is not None]
    clock = cpu_clock if by_cpu else time.perf_counter
    rounds: list[list[float]] = []
    while finishing and (len(rounds) < runs or sum(map(sum, rounds)) < LEAST_SECONDS):
        rounds.append([seconds(command, clock) for command in finishing])
    medians = map(statistics.median, zip(*rounds))
    return [None if peak is None else Cost(next(medians), peak) for peak in peaks]
