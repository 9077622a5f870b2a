#!/usr/bin/env python3
"""Totals the last `meson test` of each build directory. Fails unless all ran and passed."""

import json
import sys
from collections import Counter
from pathlib import Path


def outcomes(directory: Path) -> list[str]:
    lines = [
        line
        for log in directory.glob("meson-logs/testlog*.json")
        for line in log.read_text().splitlines()
    ]
    if not lines:
        print(f"{directory}: no test ran", file=sys.stderr)
        return ["failed"]
    names = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}
    return [names.get(json.loads(line)["result"], "failed") for line in lines]


def main() -> int:
    counts = Counter(outcome for name in sys.argv[1:] for outcome in outcomes(Path(name)))
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
