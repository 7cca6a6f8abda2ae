"""Measures the figures of docs/precision.md, and prints them as Markdown. Fails if depan gives a wrong answer."""

import argparse
import functools
import math
from collections.abc import Callable
from pathlib import Path

from tools import build
from tools.precision import campaigns, kernel_tables, trip_counts
from tools.processes import output

PARTS = ("kernels", "trip-counts", "campaigns")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.precision", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    parser.add_argument(
        "--depan", type=build.existing_binary, help="measure this binary; the campaigns always build the checkout"
    )
    parser.add_argument("--scale", type=float, default=1, help="run this share of each campaign (default: 1)")
    names = list(campaigns.PROGRAMS)
    parser.add_argument("--campaigns", nargs="+", choices=names, default=names, help="the campaigns to run")
    options = parser.parse_args()
    if not 0 < options.scale < math.inf:
        parser.error("--scale takes a positive number")

    @functools.cache
    def depan() -> Path:
        return Path(options.depan or build.build_depan())

    reports: dict[str, Callable[[], list[str]]] = {
        "kernels": lambda: kernel_tables.report(depan()),
        "trip-counts": lambda: trip_counts.report(depan()),
        "campaigns": lambda: campaigns.report(options.scale, options.campaigns),
    }
    build.install_packages()
    rustc_version = output("rustc", "--version").split()[1]
    print(f"LLVM {build.llvm_version()}, rustc {rustc_version}.", flush=True)
    faults = [fault for part in options.only for fault in reports[part]()]
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
