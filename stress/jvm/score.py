#!/usr/bin/env python3
"""Scores a JVM profiler on workloads whose right stacks are known.

Each JVM runs in an empty directory, where the agent is to write files named *.collapsed:

  score.py -agentpath:build/agent-example/libmethodid-agent.so=file=out.collapsed,interval=1ms

The exit status is 1 after a wrong stack, a lost name, a crash, a hang or a workload with no stack
to judge. Lost lines are reported, and are no failure.
"""

import argparse
import dataclasses
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from jdk import Jdk
from shares import percent
from workload import SOURCES, WORKLOADS, Result, Workload, run_workload

PREFIX = "-agentpath:"
ROW = "{:<10} {:>8} {:>9} {:>12} {:>12} {:>12} {:>16} {:>10} {:>8}"
HEADINGS = "workload,ending,unloaded,right,lost,wrong,lines r/l/w,with lines,no stack".split(",")


@dataclasses.dataclass(frozen=True)
class Score:
    workload: str
    ending: str  # ok, crash, hang, or empty if no stack could be judged
    unloaded_classes: int
    right: int
    lost: int
    wrong: int
    bytes_per_unloaded_method: float | None  # beyond the growth without an agent
    right_lines: int
    lost_lines: int
    wrong_lines: int
    samples: int  # judged or not
    frames_with_lines: float | None  # from 0 to 1
    samples_without_stack: float | None  # from 0 to 1


def existing_file(text: str) -> Path:
    """As an absolute path, since the JVM runs elsewhere."""
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"no such file: {text}")
    return Path(text).absolute()


def agent_option(text: str) -> str:
    library, equals, options = text.partition("=")
    return f"{PREFIX}{existing_file(library)}{equals}{options}"


def share(text: str) -> float:
    """From 0 to 1. A bare 1 is refused, since it may mean 1% or all."""
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        value = -1
    if not (0 <= value < 1 or value == 1 and text.endswith("%")):
        raise argparse.ArgumentTypeError(f"{text} is not a share: write 5% or 0.05, up to 100%")
    return value


def positive(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number below a million")
    return float(text)


def writable_directory(text: str) -> Path:
    try:
        Path(text).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryDirectory(dir=text).cleanup()
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot write in {text}: {error.strerror}") from error
    return Path(text)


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
    add("--skip", action="append", default=[], choices=WORKLOADS, metavar="NAME", help="a workload; likewise")
    add("--jdk", type=Path, metavar="HOME", help="instead of the one on the PATH")
    add("--jvm-option", action="append", default=[], metavar="OPTION", help="--jvm-option=-Xint")
    add("--allocate", action="store_true", help="for an agent that samples allocations")
    add("--scale", type=positive, default=1, help="multiplies each workload's size")
    add("--seed", type=int, help="of the generated program (1)")
    add("--keep", type=writable_directory, metavar="DIR", help="leave each JVM's directory, with its stdout and stderr, in this one")
    add("--allow-lost", type=share, default=0, metavar="SHARE", help="of each workload's names, as 5%% (none)")
    add("--timeout", type=positive, default=120, help="seconds until a run is a hang (120)")
    add("--json", action="store_true", help="print JSON instead of a table")
    return parser.parse_args([argument.removeprefix(PREFIX) for argument in arguments])


def run_directory(keep: Path | None, workload: Workload) -> AbstractContextManager[str]:
    if keep:
        return nullcontext(tempfile.mkdtemp(prefix=f"{workload.name}-", dir=keep))
    return tempfile.TemporaryDirectory()


def run(settings: argparse.Namespace, jar: Path, workload: Workload, agent: list[str]) -> Result:
    options = [*settings.jvm_option, *["-Dallocate=true"] * settings.allocate, *agent]
    sized = dataclasses.replace(workload, count=max(1, round(workload.count * settings.scale)))
    if workload.seed is not None and settings.seed is not None:
        sized = dataclasses.replace(sized, seed=settings.seed)
    with run_directory(settings.keep, workload) as directory:
        result = run_workload(
            Jdk(settings.jdk), jar, sized, options, Path(directory), settings.timeout
        )
        Path(directory, "stdout.txt").write_text(result.outcome.stdout, encoding="utf-8")
        Path(directory, "stderr.txt").write_text(result.outcome.stderr, encoding="utf-8")
        return result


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
    return Score(
        workload.name,
        ending,
        result.facts.get("unloaded_classes", 0),
        *counts,
        bytes_per_unloaded_method=growth,
        right_lines=result.verdicts.with_lines,
        lost_lines=result.verdicts.lost_lines,
        wrong_lines=result.verdicts.wrong_lines,
        samples=result.shares.samples,
        frames_with_lines=result.shares.frames_with_lines,
        samples_without_stack=result.shares.samples_without_stack,
    )


def print_row(row: Score) -> None:
    counts = row.unloaded_classes, row.right, row.lost, row.wrong
    lines = f"{row.right_lines}/{row.lost_lines}/{row.wrong_lines}"
    shares = percent(row.frames_with_lines), percent(row.samples_without_stack)
    print(ROW.format(row.workload, row.ending, *counts, lines, *shares), flush=True)
    if row.bytes_per_unloaded_method is not None:
        print(f"memory growth: {row.bytes_per_unloaded_method} bytes per unloaded method")


def score_all(settings: argparse.Namespace, jar: Path) -> list[Score]:
    jdk = Jdk(settings.jdk)
    workloads = [WORKLOADS[name] for name in settings.workload or WORKLOADS if name not in settings.skip]
    if any(workload.seed is None for workload in workloads):
        jdk.build_jar(SOURCES, jar)
    if not settings.json:
        print(ROW.format(*HEADINGS))
    scores = []
    for workload in workloads:
        if jdk.version < workload.first_jdk:
            print(f"{workload.name}: skipped, needs JDK {workload.first_jdk}", file=sys.stderr)
            continue
        if workload.hot_call and settings.allocate:
            print(f"{workload.name}: skipped, judges CPU time", file=sys.stderr)
            continue
        scores.append(score(settings, jar, workload))
        if not settings.json:
            print_row(scores[-1])
    return scores


def passes(row: Score, allowed_share: float) -> bool:
    judged = row.right + row.lost + row.wrong
    has_lost_too_many = row.lost > allowed_share * judged
    if has_lost_too_many:
        print(
            f"{row.workload}: {row.lost} of {judged} samples ({percent(row.lost / judged)}) lost"
            f" names; --allow-lost is {percent(allowed_share)}",
            file=sys.stderr,
        )
    return row.ending == "ok" and not row.wrong and not has_lost_too_many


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
    verdicts = [passes(row, settings.allow_lost) for row in scores]
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
