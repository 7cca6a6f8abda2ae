#!/usr/bin/env python3
"""Fails if depan misses a dependence of a kernel, or falls short elsewhere than gaps.toml says. It installs nothing."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from precision import gaps, kernels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("depan", type=Path, help="the binary to measure")
    measured = kernels.run_all(parser.parse_args().depan.resolve())
    faults = [*kernels.missed_dependences(measured), *gaps.changes(gaps.recorded(), gaps.measured(measured))]
    if faults:
        raise SystemExit("\n".join(faults))
    print(f"{len(measured)} kernels are as recorded.")


if __name__ == "__main__":
    main()
