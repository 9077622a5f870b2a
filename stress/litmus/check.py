#!/usr/bin/env python3
"""Checks the library's and the agent's memory orders with herd7's C11 and AArch64 models.

A test in a *.litmus file has a name, a line for each thread, and an outcome that must not occur:

    test block
    runtime: store symbols 1; store key 1 @directory_set_key
    reader: k = load key @directory_key; s = load symbols
    never k=1 s=0

The steps are store, load, add, swap, fence, and `if`, which makes the later steps depend on a
register. A successful CAS is a swap, and a failed one a load. Every location starts as 0.

A step is relaxed unless it names an order. That is read from the source: @FILE:FUNCTION#N is the
Nth order or fence in that function, where the file is optional and N is 1 by default. For each
named order there is a twin in which it is relaxed, and the outcome must then occur.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from models import Step, Test, for_aarch64, for_c11
from sites import Sites

HERE = Path(__file__).resolve().parent
STEP = re.compile(r"(?:(\w+) = )?(store|load|add|swap|fence|if)(?: (\w+))?(?: (\d+))?(?: @(\S+))?")


def parse_step(text: str, sites: Sites) -> Step:
    match = STEP.fullmatch(text.strip())
    if not match:
        sys.exit(f"not a step: {text}")
    register, kind, operand, value, site = match.groups("")
    return Step(kind, register, operand, value, site, sites.order_at(site) if site else "relaxed")


def read_tests(path: Path, sites: Sites) -> list[Test]:
    tests = []
    for text in re.sub(r"(?m)^#.*\n", "", path.read_text()).split("test ")[1:]:
        name, *threads, never = text.strip().splitlines()
        steps = [[parse_step(step, sites) for step in line.split(":", 1)[1].split(";")] for line in threads]
        tests.append(Test(f"{path.stem}/{name}", steps, dict(pair.split("=") for pair in never.split()[1:])))
    return tests


def outcome_occurs(text: str, model: str) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".litmus") as file:
        file.write(text)
        file.flush()
        herd = subprocess.run(["herd7", "-model", model, file.name], capture_output=True, text=True)
    verdict = re.search(r"^Observation \S+ (Never|Sometimes|Always)", herd.stdout, re.MULTILINE)
    if not verdict:
        sys.exit(f"herd7 gave no verdict on\n{text}\n{herd.stdout}{herd.stderr}")
    return verdict[1] != "Never"


def faults_of(test: Test) -> list[str]:
    models = [("aarch64.cat", for_aarch64)]
    if not any(step.kind == "fence" for step in test.steps()):
        models.insert(0, ("rc11.cat", for_c11))
    faults = [f"occurs under {model}" for model, write in models if outcome_occurs(write(test), model)]
    model, write = models[0]
    return faults + [f"holds even with @{step.site} relaxed" for step in test.steps()
                     if step.site and not outcome_occurs(write(test.relaxing(step)), model)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--source", type=Path, nargs="+", help="the directories to read the orders from",
                        default=[HERE.parents[1] / "src", HERE.parents[1] / "agent-example"])
    parser.add_argument("--sites-only", action="store_true",
                        help="without herd7: only that each order is found, and each pair has a test")
    options = parser.parse_args()
    sites = Sites(options.source)
    tests = [test for path in sorted(HERE.glob("*.litmus")) for test in read_tests(path, sites)]
    if untested := sites.unused_pairs():
        sys.exit(f"no test names the order in {', '.join(untested)}")
    if options.sites_only:
        return 0
    failed = 0
    for test in tests:
        faults = faults_of(test)
        failed += bool(faults)
        print(f"{test.name}: {'; '.join(faults) or 'ok'}", flush=True)
    twins = sum(bool(step.site) for test in tests for step in test.steps())
    print(f"{len(tests) - failed} passed, {failed} failed, with {twins} twins")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
