#!/usr/bin/env python3
"""Steps a thread through workloads, one instruction at a time, and judges the stack at each.

Then it samples each workload with a timer, to see what share a profile would lose. It fails if any
stack is wrong, or if a workload loses more than it may.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "jvm"))

from jdk import Jdk
from record import Code, Ending, Record, Sample, read_record
from rules import fault_of_stack, fault_of_step
from setups import SETUPS, Setup, common_options, language_options

HANG_SECONDS = 1800
FEWEST_LOST = 5  # in a short run, fewer ticks say nothing of a share
# By ELF's e_machine.
DISASSEMBLERS = {62: ["objdump", "-m", "i386:x86-64", "-M", "intel"], 183: ["aarch64-linux-gnu-objdump", "-m", "aarch64"]}
# The JVM reports its tables of constants as stubs too.
CONSTANTS = re.compile(r"mask|_flip|_lut|_table(32|64|s?_base64)|indices|all_bits|_addr$|shuffle")


@dataclass
class Tally:
    steps: int = 0
    lost_steps: int = 0
    ticks: int = 0
    lost_ticks: int = 0
    wrong: int = 0


@dataclass
class Place:
    """What went wrong in one blob, for one cause."""

    offsets: Counter[int] = field(default_factory=Counter)
    workloads: set[str] = field(default_factory=set)
    example: str = ""
    first: tuple[Code, int] | None = None  # and its offset


@dataclass
class Findings:
    tallies: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    places: defaultdict[tuple[str, str], Place] = field(default_factory=lambda: defaultdict(Place))
    stubs: set[str] = field(default_factory=set)
    reached: set[str] = field(default_factory=set)


def stub_family(name: str) -> str:
    """Without what tells one copy from another, such as an adapter's signature."""
    family = re.sub(r"\(.*\)|0x[0-9a-f]+|(?<=upcall_stub).*", "", name).strip()
    return "I2C/C2I adapters" if re.fullmatch("[DFIJL]*", family) else family


def fault_of(record: Record, sample: Sample, faults_of_stacks: dict[int, str | None]) -> str | None:
    stack = record.stacks[sample.stack]
    if sample.stack not in faults_of_stacks:
        faults_of_stacks[sample.stack] = fault_of_stack(record, stack, sample.ending == Ending.WHOLE)
    fault = faults_of_stacks[sample.stack]
    if fault or sample.previous in (0, sample.stack):
        return fault
    before = record.stacks[sample.previous]
    # A stack that is cut has lost its root, and cannot be compared with a whole one.
    if before.frames[0].method != stack.frames[0].method:
        return None
    return fault_of_step(before, stack, (record.code_at(sample.previous_pc).name, record.code_at(sample.pc).name))


def describe(record: Record, sample: Sample, fault: str) -> str:
    stacks = [(when, record.stacks[key].frames) for when, key in [("was", sample.previous), ("is", sample.stack)] if key]
    return "\n".join([fault, *(f"{when:>3} {';'.join(map(str, frames[-6:]))}" for when, frames in stacks)])


def judge(record: Record, names: list[str], findings: Findings) -> None:
    faults_of_stacks: dict[int, str | None] = {}
    for sample in record.samples:
        tally = findings.tallies[names[sample.workload]]
        fault = fault_of(record, sample, faults_of_stacks) if sample.stack else None
        lost = sample.times if sample.ending != Ending.WHOLE else 0
        tally.wrong += sample.times if fault else 0
        if sample.is_step:
            tally.steps += sample.times
            tally.lost_steps += lost
        else:
            tally.ticks += sample.times
            tally.lost_ticks += lost
        if fault or lost:
            code = record.code_at(sample.pc)
            place = findings.places["WRONG" if fault else sample.ending.name.lower(), stub_family(code.name)]
            place.offsets[sample.pc - code.start] += sample.times
            place.first = place.first or (code, sample.pc - code.start)
            place.workloads.add(names[sample.workload])
            place.example = place.example or (describe(record, sample, fault) if fault else "")
    findings.stubs |= {stub_family(stub.name) for stub in record.stubs if not CONSTANTS.search(stub.name)}
    reached = map(record.stub_at, {sample.pc for sample in record.samples} - record.libraries.keys())
    findings.reached |= {stub_family(stub.name) for stub in reached if stub}


def build_workloads(jdk: Jdk, directory: Path) -> list[str]:
    """Gives the classes that need JDK 21, which Census.java is then told to add."""
    newer = sorted(HERE.glob("workloads/since21/*.java")) if jdk.version >= 21 else []
    sources = [*HERE.glob("workloads/*.java"), *newer]
    release = ["-source", str(jdk.version), "-Xlint:-options", "-J-XX:TieredStopAtLevel=1"]
    (directory / "classes").mkdir(exist_ok=True)
    for command in (
        [jdk.tool("javac"), *release, *language_options(jdk), "-d", "classes", *map(str, sources)],
        [jdk.tool("jar"), "cf", "workloads.jar", "-C", "classes", "."],
    ):
        done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
    return [f"census.{source.stem}" for source in newer]


def run_setup(jdk: Jdk, setup: Setup, options: argparse.Namespace, directory: Path, newer: list[str]) -> list[str]:
    """Leaves the record in `directory`, and gives the names of the workloads by their numbers."""
    pattern = f"(?=(?:{setup.workloads})$)(?:{options.workloads}).*"
    java = [*common_options(jdk), *options.jvm_option, "-cp", "workloads.jar"]
    for preparation in setup.preparations:
        jdk.run([*java, *preparation, "census.Census", "0", "0", "none", *newer], directory, HANG_SECONDS)
    agent = f"-agentpath:{options.agent.resolve()}=record"
    program = ["census.Census", str(options.steps), str(options.milliseconds), pattern, *newer]
    outcome = jdk.run([*java, *setup.options, agent, *program], directory, HANG_SECONDS)
    if outcome.status != 0:
        output = re.sub(r"^workload .*\n", "", outcome.stdout, flags=re.MULTILINE) + outcome.stderr
        raise ChildProcessError(f"{setup.name}: the JVM ended with {outcome.status}\n{output}")
    return [f"{setup.name}/{name}" for name in re.findall(r"^workload \d+ (.*)$", outcome.stdout, re.MULTILINE)]


def share(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0


def disassemble(code: Code, offset: int, context: int, agent: Path) -> list[str]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(code.instructions)
        file.flush()
        command = [*DISASSEMBLERS[agent.read_bytes()[18]], "-D", "-b", "binary", "--no-show-raw-insn", file.name]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = [(int(at, 16), text) for at, text in re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.MULTILINE)]
    here = sum(at < offset for at, _ in lines)
    nearby = lines[max(0, here - context) : here + context]
    return [f"{'=>' if at == offset else '':>6} +{at:<#6x} {text}" for at, text in nearby]


def report(findings: Findings, context: int, agent: Path) -> None:
    print(f"{'workload':<44}{'steps':>9}{'lost':>8}{'ticks':>8}{'lost':>8}{'wrong':>7}")
    total = Tally(*map(sum, zip(*(vars(tally).values() for tally in findings.tallies.values()))))
    for name, tally in [*sorted(findings.tallies.items()), ("all", total)]:
        print(
            f"{name:<44}{tally.steps:>9}{share(tally.lost_steps, tally.steps):>7.2f}%"
            f"{tally.ticks:>8}{share(tally.lost_ticks, tally.ticks):>7.2f}%{tally.wrong:>7}"
        )
    for (cause, blob), place in sorted(findings.places.items()):
        offsets = sorted(place.offsets)
        shown = " ".join(f"+{offset:#x}" for offset in offsets[:8]) + (" ..." if len(offsets) > 8 else "")
        print(f"\n{cause}: {place.offsets.total()} at {len(offsets)} offsets of {blob}: {shown}")
        print(f"    in {', '.join(sorted(place.workloads)[:4])}", *place.example.splitlines(), sep="\n    ")
        if context and place.first and place.first[0].instructions:
            print(*disassemble(*place.first, context, agent), sep="\n")
    unreached = sorted(findings.stubs - findings.reached)
    print(f"\nNo workload reached {len(unreached)} of {len(findings.stubs)} stubs: {'; '.join(unreached)}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", type=Path, help="the path of libcensus.so")
    parser.add_argument("--jdk", type=Path, help="its home; by default the one on the PATH")
    names = [setup.name for setup in SETUPS]
    parser.add_argument("--setup", action="append", choices=names, help="by default all that the JDK has")
    parser.add_argument("--workloads", default="", metavar="REGEX", help="those whose names start so")
    parser.add_argument("--steps", type=int, default=20_000, help="the most in each of a workload's five stages")
    parser.add_argument("--milliseconds", type=int, default=300, help="under the timer, for each workload")
    parser.add_argument("--allow-lost", type=float, default=1, metavar="PERCENT", help="of a workload's ticks")
    parser.add_argument("--jvm-option", action="append", default=[], metavar="OPTION", help="as --jvm-option=-Xss1m")
    parser.add_argument("--disassemble", type=int, default=0, metavar="N", help="instructions around each finding")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work there, and leave the last JVM's files")
    options = parser.parse_args()
    if not options.agent.is_file():
        parser.error(f"there is no file {options.agent}")
    return options


def main() -> int:
    options = parse_options()
    jdk, findings = Jdk(options.jdk), Findings()
    failed: list[str] = []
    with tempfile.TemporaryDirectory() as name:
        directory = options.keep or Path(name)
        directory.mkdir(parents=True, exist_ok=True)
        newer = build_workloads(jdk, directory)
        for setup in SETUPS:
            if options.setup and setup.name not in options.setup:
                continue
            if not setup.is_in(jdk):
                print(f"JDK {jdk.version} has no setup {setup.name}")
                continue
            try:
                names = run_setup(jdk, setup, options, directory, newer)
            except ChildProcessError as error:
                print(error, file=sys.stderr)
                failed.append(setup.name)
                continue
            judge(read_record(directory / "record"), names, findings)
    if not findings.tallies:
        sys.exit("no JVM has run to its end" if failed else "no workload matches")
    report(findings, options.disassemble, options.agent)
    failed += [
        name
        for name, tally in sorted(findings.tallies.items())
        if tally.wrong or tally.lost_ticks >= FEWEST_LOST and share(tally.lost_ticks, tally.ticks) > options.allow_lost
    ]
    print(f"\nFailed: {', '.join(failed)}" if failed else "\nPassed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
