#!/usr/bin/env python3
"""Prints the share of Java frames that have a line, and of samples that have no stack."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from frames import java_method
from judge import Stack, read_stacks

# Time outside Java threads: the agent's root, and the front door's leaf.
OUTSIDE_ROOT, OUTSIDE_LEAF = "[JVM]", "[not_Java_thread]"


@dataclass
class Shares:
    """Sums of weights. A frame counts once for each sample that has it."""

    samples: int = 0
    java_frames: int = 0
    java_frames_with_lines: int = 0
    no_stack_by_leaf: Counter[str] = field(default_factory=Counter)

    @property
    def frames_with_lines(self) -> float | None:
        return self.java_frames_with_lines / self.java_frames if self.java_frames else None

    @property
    def samples_without_stack(self) -> float | None:
        return self.no_stack_by_leaf.total() / self.samples if self.samples else None


def measure_shares(stacks: Iterable[Stack]) -> Shares:
    shares = Shares()
    for frames, weight in stacks:
        if frames[0] == OUTSIDE_ROOT or frames[-1] == OUTSIDE_LEAF:
            continue
        methods = [method for method in map(java_method, frames) if method]
        shares.samples += weight
        shares.java_frames += weight * len(methods)
        shares.java_frames_with_lines += weight * sum(method.line > 0 for method in methods)
        if not methods:
            shares.no_stack_by_leaf[frames[-1]] += weight
    return shares


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="collapsed stacks")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    settings = parser.parse_args()
    try:
        shares = measure_shares(read_stacks(settings.files))
    except OSError as error:
        print(f"shares.py: {error}", file=sys.stderr)
        return 2
    if settings.json:
        keys = ["samples", "frames_with_lines", "samples_without_stack"]
        print(json.dumps({key: getattr(shares, key) for key in keys}, indent=2))
        return 0
    print(f"{percent(shares.frames_with_lines)} of {shares.java_frames} Java frames have a line")
    print(f"{percent(shares.samples_without_stack)} of {shares.samples} samples have no stack")
    for leaf, weight in shares.no_stack_by_leaf.most_common(5):
        print(f"{weight:>10} {leaf}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
