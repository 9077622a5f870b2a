#!/usr/bin/env python3
"""Scores a JVM profiler on workloads whose stacks carry their own answers.

Each JVM runs in an empty directory, where the agent is to write files named *.collapsed:

  score.py -agentpath:build/agent-example/libmethodid-agent.so=file=out.collapsed,interval=1ms

The exit status is 1 after a wrong name, a crash, a hang or a workload with no stack to judge.
Lost names are reported, and are no failure.
"""

import argparse
import dataclasses
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from jdk import Jdk
from workload import SOURCES, WORKLOADS, Result, Workload, run_workload

PREFIX = "-agentpath:"
ROW = "{:<10} {:>8} {:>9} {:>12} {:>12} {:>12}"


@dataclasses.dataclass(frozen=True)
class Score:
    workload: str
    ending: str  # ok, crash, hang, or empty if no stack carried an answer
    unloaded_classes: int
    right: int
    lost: int
    wrong: int
    bytes_per_unloaded_method: float | None  # beyond the growth without an agent


def agent_option(text: str) -> str:
    """With the library's path made absolute, since the JVM runs elsewhere."""
    library, equals, options = text.partition("=")
    if not Path(library).is_file():
        raise argparse.ArgumentTypeError(f"no such file: {library}")
    return f"{PREFIX}{Path(library).absolute()}{equals}{options}"


def positive(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number below a million")
    return float(text)


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    listing = "\n".join(f"  {each.name:<10} {each.about}" for each in WORKLOADS.values())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"workloads:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("agent", type=agent_option, metavar=f"{PREFIX}LIBRARY=OPTIONS")
    add("--workload", action="append", choices=WORKLOADS, metavar="NAME", help="may be repeated")
    add("--jdk", type=Path, metavar="HOME", help="instead of the one on the PATH")
    add("--jvm-option", action="append", default=[], metavar="OPTION", help="--jvm-option=-Xint")
    add("--allocate", action="store_true", help="for an agent that samples allocations")
    add("--scale", type=positive, default=1, help="multiplies each workload's size")
    add("--timeout", type=positive, default=120, help="seconds until a run is a hang (120)")
    add("--json", action="store_true", help="print JSON instead of a table")
    return parser.parse_args([argument.removeprefix(PREFIX) for argument in arguments])


def run(settings: argparse.Namespace, jar: Path, workload: Workload, agent: list[str]) -> Result:
    options = [*settings.jvm_option, *["-Dallocate=true"] * settings.allocate, *agent]
    sized = dataclasses.replace(workload, count=max(1, round(workload.count * settings.scale)))
    with tempfile.TemporaryDirectory() as directory:
        return run_workload(
            Jdk(settings.jdk), jar, sized, options, Path(directory), settings.timeout
        )


def explain(workload: Workload, result: Result) -> None:
    lines = [f"wrong: {example}" for example in result.verdicts.examples[:3]]
    if result.ending != "ok":
        crash_log = [line for line in result.outcome.stdout.splitlines() if line.startswith("# ")]
        lines += crash_log[:10] + result.outcome.stderr.splitlines()[-10:]
    for line in lines:
        print(f"{workload.name}: {line}", file=sys.stderr)


def score(settings: argparse.Namespace, jar: Path, workload: Workload) -> Score:
    result = run(settings, jar, workload, [settings.agent])
    explain(workload, result)
    growth = None
    if result.facts.get("growth_methods"):
        baseline = run(settings, jar, workload, []).facts.get("growth_bytes")
        if baseline is not None:
            extra_bytes = result.facts["growth_bytes"] - baseline
            growth = round(extra_bytes / result.facts["growth_methods"], 2)
    counts = result.verdicts.right, result.verdicts.lost, result.verdicts.wrong
    ending = "empty" if result.ending == "ok" and not any(counts) else result.ending
    return Score(workload.name, ending, result.facts.get("unloaded_classes", 0), *counts, growth)


def print_row(row: Score) -> None:
    print(ROW.format(*dataclasses.astuple(row)[:-1]), flush=True)
    if row.bytes_per_unloaded_method is not None:
        print(f"memory growth: {row.bytes_per_unloaded_method} bytes per unloaded method")


def score_all(settings: argparse.Namespace, jar: Path) -> list[Score]:
    jdk = Jdk(settings.jdk)
    jdk.build_jar(SOURCES, jar)
    if not settings.json:
        print(ROW.format("workload", "ending", "unloaded", "right", "lost", "wrong"))
    scores = []
    for workload in (WORKLOADS[name] for name in settings.workload or WORKLOADS):
        if jdk.version < workload.first_jdk:
            print(f"{workload.name}: skipped, needs JDK {workload.first_jdk}", file=sys.stderr)
            continue
        scores.append(score(settings, jar, workload))
        if not settings.json:
            print_row(scores[-1])
    return scores


def main() -> int:
    settings = parse_arguments(sys.argv[1:])
    try:
        with tempfile.TemporaryDirectory() as directory:
            scores = score_all(settings, Path(directory, "workloads.jar"))
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"score.py: cannot use the JDK: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    if settings.json:
        print(json.dumps([dataclasses.asdict(row) for row in scores], indent=2))
    return 0 if scores and all(row.ending == "ok" and not row.wrong for row in scores) else 1


if __name__ == "__main__":
    sys.exit(main())
