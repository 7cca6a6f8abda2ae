"""Fails if depan misses a dependence of a kernel, or falls short elsewhere than gaps.toml says. It installs nothing."""

import argparse

from tools.build import existing_binary
from tools.precision import gaps, kernel_runs


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.precision.hold", description=__doc__)
    parser.add_argument("depan", type=existing_binary, help="the binary to measure")
    measured = kernel_runs.run_all(parser.parse_args().depan)
    faults = [*kernel_runs.missed_dependences(measured), *gaps.changes(gaps.recorded(), gaps.measured(measured))]
    if faults:
        raise SystemExit("\n".join(faults))
    print(f"{len(measured)} kernels are as recorded.")


if __name__ == "__main__":
    main()
