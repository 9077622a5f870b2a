"""Runs one workload under one agent, and judges what the agent wrote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from call_graph import judge_by_graph
from generator import MAIN_CLASS, Program, compiler_options, generate
from jdk import Jdk, Outcome
from judge import Verdicts, judge, judge_hot_call, read_answers, read_stacks
from shares import Shares, measure_shares

SOURCES = sorted(Path(__file__).parent.glob("workloads/*.java"))

COMMON_OPTIONS = (
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=dontinline,workloads/Answer.*",
)
# A heap that is resident from the start does not add to the growth.
FIXED_HEAP = ("-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch")
STALL = ("workloads/Stall.search", "workloads/Stall.fetch")
STALL_OPTIONS = ("-Xbatch", "-XX:CompileCommand=dontinline,workloads/Stall.search")


@dataclass(frozen=True)
class Workload:
    name: str
    count: int
    about: str
    options: tuple[str, ...] = ()  # {jar} stands for the workloads' jar
    first_jdk: int = 8
    seed: int | None = None  # set if the program is generated
    hot_call: tuple[str, str] | None = None  # a method, and the callee that has most of its CPU time


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("loaders", 2000, "a throw-away loader for each class"),
        Workload("hidden", 2000, "hidden classes in a loader that lives on"),
        Workload("same-name", 2000, "one class name in many loaders"),
        Workload("parallel", 2000, "threads that load into one new loader at once"),
        Workload("threads", 3000, "short-lived threads"),
        Workload("virtual", 2000, "virtual threads", first_jdk=21),
        Workload("huge", 5, "classes of 30,000 methods"),
        Workload("deep", 500, "stacks of over 5,000 frames"),
        Workload("redefine", 600, "classes changed between calls", ("-javaagent:{jar}",)),
        Workload("obsolete", 400, "classes changed while they run", ("-javaagent:{jar}",)),
        Workload("versions", 200, "one class redefined again and again", ("-javaagent:{jar}",)),
        Workload("frozen", 400, "classes changed while a virtual thread waits", ("-javaagent:{jar}",), first_jdk=21),
        Workload("stall", 1500, "an inlined method that has nearly all the time", STALL_OPTIONS, hot_call=STALL),
        Workload("generated", 5000, "a program whose every legal stack is known", seed=1),
        Workload("memory", 8000, "classes of 500 methods, of which 3 run", FIXED_HEAP),
    ]
}


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    verdicts: Verdicts
    facts: dict[str, int]
    shares: Shares

    @property
    def ending(self) -> str:
        if self.outcome.status is None:
            return "hang"
        finished = self.outcome.status == 0 and "unloaded_classes" in self.facts
        return "ok" if finished else "crash"


def build_program(jdk: Jdk, program: Program, directory: Path) -> list[str]:
    """Returns the JVM's arguments, up to the main class."""
    source, jar = directory / "Program.java", directory.absolute() / "program.jar"
    source.write_text(program.source)
    jdk.build_jar([source], jar)
    return [*compiler_options(jdk.version), "-cp", str(jar), MAIN_CLASS]


def run_workload(
    jdk: Jdk, jar: Path, workload: Workload, options: Sequence[str], directory: Path, seconds: float
) -> Result:
    """`options` are the JVM's. The agent is to leave *.collapsed files in `directory`."""
    own_options = [option.format(jar=jar) for option in workload.options]
    program = None if workload.seed is None else generate(workload.seed)
    if program:
        main = build_program(jdk, program, directory)
    else:
        main = ["-cp", str(jar), "workloads.Main", workload.name]
    arguments = [*COMMON_OPTIONS, *own_options, *options, *main, str(workload.count)]
    outcome = jdk.run(arguments, directory, seconds)
    stacks = list(read_stacks(sorted(directory.glob("*.collapsed"))))
    if program:
        verdicts = judge_by_graph(stacks, program.graph)
    elif workload.hot_call:
        verdicts = judge_hot_call(stacks, *workload.hot_call)
    else:
        verdicts = judge(stacks, read_answers(outcome.stdout))
    facts = re.findall(r"^fact (\w+) (-?\d+)$", outcome.stdout, re.MULTILINE)
    return Result(
        outcome,
        verdicts,
        {name: int(value) for name, value in facts},
        measure_shares(stacks),
    )
