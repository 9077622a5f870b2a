#!/usr/bin/env python3
"""Measures the CPU time that the agent and async-profiler take for each Java stack.

perf counts the time in each profiler's own libraries, on all threads, while the profiler samples a
real program and writes its profile. What a run of no seconds takes is subtracted, so neither
profiler's start-up counts. It needs perf, and Debian's libh2-java and clojure or their jars.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from frames import java_method
from jdk import Jdk
from judge import read_stacks
from score import existing_file, positive

HERE = Path(__file__).resolve().parent
PERF_PERIOD_NS = 100_000
START_UP_SECONDS = 60


@dataclass(frozen=True)
class Profiler:
    option: str
    libraries: str  # what their file names start with
    count_stacks: Callable[[Path, str], int]  # from the profile and stderr


@dataclass(frozen=True)
class Cost:
    microseconds: float
    stacks: int


def stacks_in_summary(_profile: Path, stderr: str) -> int:
    """The agent's profile has weights, and one stack may weigh several intervals."""
    found = re.search(r"from (\d+) stacks", stderr)
    if not found:
        raise OSError(f"the agent gave no summary:\n{stderr}")
    return int(found[1])


def stacks_in_profile(profile: Path, _stderr: str) -> int:
    return sum(count for frames, count in read_stacks([profile]) if any(map(java_method, frames)))


def measure(jdk: Jdk, profiler: Profiler, program: list[str], seconds: int) -> Cost:
    with tempfile.TemporaryDirectory() as directory:

        def run(*command: str) -> subprocess.CompletedProcess[str]:
            limit = ["timeout", "--signal=KILL", str(seconds + START_UP_SECONDS)]
            return subprocess.run(
                [*limit, *command], cwd=directory, capture_output=True, text=True, check=True
            )

        record = ["perf", "record", "--output=perf.data", "--no-buildid", "--event=cpu-clock"]
        record += [f"--count={PERF_PERIOD_NS}"]
        stderr = run(*record, jdk.tool("java"), profiler.option, *program, str(seconds)).stderr
        report = run("perf", "report", "--input=perf.data", "--stdio", "--fields=sample,dso").stdout
        counts = re.findall(rf"^ *(\d+) +{re.escape(profiler.libraries)}", report, re.MULTILINE)
        stacks = profiler.count_stacks(Path(directory, "out.collapsed"), stderr)
        return Cost(sum(map(int, counts)) * PERF_PERIOD_NS / 1000, stacks)


def cost_of_a_stack(jdk: Jdk, profiler: Profiler, program: list[str], seconds: int) -> float:
    whole, start_up = (measure(jdk, profiler, program, each) for each in (seconds, 0))
    if whole.stacks <= start_up.stacks or whole.microseconds <= start_up.microseconds:
        raise OSError(f"too little to measure in {seconds} s with {profiler.option}")
    return (whole.microseconds - start_up.microseconds) / (whole.stacks - start_up.stacks)


def compare(settings: argparse.Namespace, name: str, program: list[str]) -> None:
    shared = f"interval={settings.interval},file=out.collapsed"
    ours = Profiler(f"-agentpath:{settings.agent}={shared}", "libmethodid", stacks_in_summary)
    peer = Profiler(
        f"-agentpath:{settings.async_profiler}=start,event=ctimer,collapsed,{shared}",
        settings.async_profiler.resolve().name,
        stacks_in_profile,
    )
    costs: dict[Profiler, list[float]] = {ours: [], peer: []}
    for number in range(round(settings.rounds)):
        for profiler in (ours, peer) if number % 2 else (peer, ours):
            cost = cost_of_a_stack(Jdk(settings.jdk), profiler, program, round(settings.seconds))
            costs[profiler].append(cost)
    ratios = [own / other for own, other in zip(costs[ours], costs[peer], strict=True)]
    print(
        f"{name:<8} {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}):"
        f" {statistics.median(costs[ours]):.1f} us a stack,"
        f" async-profiler {statistics.median(costs[peer]):.1f} us",
        flush=True,
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("agent", type=existing_file, help="libmethodid-agent.so")
    add("async_profiler", type=existing_file, help="libasyncProfiler.so")
    add("--program", action="append", choices=["h2", "clojure"], help="may be repeated (both)")
    add("--h2", type=Path, default="/usr/share/java/h2.jar", metavar="JAR")
    add("--clojure", type=Path, default="/usr/share/java/clojure.jar", metavar="JAR")
    add("--jdk", type=Path, metavar="HOME", help="instead of the one on the PATH")
    add("--interval", default="10ms", help="of both profilers (10ms)")
    add("--seconds", type=positive, default=30, help="of each run (30)")
    add("--rounds", type=positive, default=5, help="in which both profilers run (5)")
    settings = parser.parse_args()
    settings.program = settings.program or ["h2", "clojure"]
    for name in settings.program:
        if not getattr(settings, name).is_file():
            parser.error(f"no such file: {getattr(settings, name)}; name the jar with --{name}")
    if min(settings.rounds, settings.seconds) < 1:
        parser.error("--rounds and --seconds are at least 1")
    return settings


def main() -> int:
    settings = parse_arguments()
    with tempfile.TemporaryDirectory() as directory:
        jar = Path(directory, "database.jar")
        programs = {
            "h2": ["-cp", f"{jar}:{settings.h2.absolute()}", "Database"],
            "clojure": ["-cp", str(settings.clojure.absolute()), "clojure.main", f"{HERE}/soak.clj"],
        }
        try:
            Jdk(settings.jdk).build_jar([HERE / "Database.java"], jar)
            for name in settings.program:
                compare(settings, name, programs[name])
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"stack_cost.py: {error}\n{getattr(error, 'stderr', None) or ''}", file=sys.stderr)
            return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
