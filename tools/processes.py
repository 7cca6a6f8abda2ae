"""Runs other programs, and ends this one with their message if they fail."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0))


def run(*command: str | Path) -> str:
    """Runs a step that may take long in the root of the checkout. The user sees the command and its progress."""
    print("+", shlex.join(map(str, command)), file=sys.stderr)
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout


def output(*command: str | Path, cwd: Path | None = None, limit: float | None = None) -> str:
    """Runs a command of which there are many. The user sees it only if it fails."""
    result = subprocess.run(command, check=False, capture_output=True, text=True, cwd=cwd, timeout=limit)
    if result.returncode != 0:
        raise SystemExit(f"{shlex.join(map(str, command))} failed with status {result.returncode}:\n{result.stderr}")
    return result.stdout
