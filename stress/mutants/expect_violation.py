#!/usr/bin/env python3
"""Usage: expect_violation.py KIND[,KIND]... PROGRAM [ARGUMENT]...

Passes once a broken methodid-stress reports such a violation. A fault can break several
promises, and the run stops at the first, so a miss is followed by a run twice as long.
"""

import json
import subprocess
import sys

SECONDS = [0.5, 1, 2, 4, 8, 16, 32, 64]


def is_caught(kinds: str, command: list[str], seconds: float) -> bool:
    limits = [f"--seconds={seconds}", f"--patience={int(2 * seconds)}"]
    result = subprocess.run([*command, "--json", *limits], stdout=subprocess.PIPE, check=False)
    # A broken library can corrupt the heap, and libc then aborts before any report.
    violation = json.loads(result.stdout)["violation"] if result.returncode == 1 else None
    found = violation["kind"] if violation else f"no violation, status {result.returncode}"
    print(f"{seconds} s: {found}", flush=True)
    return found in kinds.split(",")


def main(kinds: str, *command: str) -> None:
    if not any(is_caught(kinds, list(command), seconds) for seconds in SECONDS):
        sys.exit(f"no run reported {kinds}")


main(*sys.argv[1:])
