"""A litmus test, and its text for herd7 in C11 and in AArch64 assembly."""

from dataclasses import dataclass, replace
from itertools import zip_longest

FENCES = {"seq_cst": "DMB ISH", "release": "DMB ISH", "acquire": "DMB ISHLD", "relaxed": "NOP"}


@dataclass(frozen=True, eq=False)
class Step:
    kind: str
    register: str
    operand: str
    value: str
    site: str
    order: str


@dataclass(frozen=True)
class Test:
    name: str
    threads: list[list[Step]]
    never: dict[str, str]

    def steps(self) -> list[Step]:
        return [step for thread in self.threads for step in thread]

    def locations(self) -> list[str]:
        return sorted({step.operand for step in self.steps() if step.kind not in ("fence", "if")})

    def relaxing(self, chosen: Step) -> "Test":
        return replace(self, threads=[[replace(step, order="relaxed") if step is chosen else step
                                       for step in thread] for thread in self.threads])

    def condition(self, prefix: str) -> str:
        """Each step's result is in the register that has its number."""
        places = {step.register: f"{thread}:{prefix}{number}" for thread, steps in enumerate(self.threads)
                  for number, step in enumerate(steps)}
        return "exists (" + r" /\ ".join(f"{places[name]}={value}" for name, value in self.never.items()) + ")\n"


def c11_step(number: int, step: Step) -> str:
    call = {"add": "fetch_add", "swap": "exchange"}.get(step.kind, step.kind)
    arguments = ", ".join(filter(None, [step.operand, step.value, f"memory_order_{step.order}"]))
    return ("" if step.kind == "store" else f"int r{number} = ") + f"atomic_{call}_explicit({arguments});\n"


def for_c11(test: Test) -> str:
    parameters = ", ".join(f"atomic_int* {location}" for location in test.locations())
    threads = [f"P{thread} ({parameters}) {{\n" + "".join(c11_step(*pair) for pair in enumerate(steps)) + "}\n"
               for thread, steps in enumerate(test.threads)]
    return "C test\n{}\n" + "".join(threads) + test.condition("r")


def aarch64_step(test: Test, thread: int, number: int) -> list[str]:
    """The weakest code that a compiler may give."""
    steps = test.threads[thread]
    step = steps[number]
    if step.kind == "fence":
        return [FENCES[step.order]]
    if step.kind == "if":
        tested = [earlier.register for earlier in steps].index(step.operand)
        return [f"CBNZ W{tested},L{thread}{number}", f"L{thread}{number}:"]
    address = f"[X{10 + test.locations().index(step.operand)}]"
    if step.kind == "load":
        load = {"relaxed": "LDR", "acquire": "LDAPR", "seq_cst": "LDAR"}[step.order]
        return [f"{load} W{number},{address}"]
    if step.kind == "store":
        return [f"MOV W9,#{step.value}", f"{'STR' if step.order == 'relaxed' else 'STLR'} W9,{address}"]
    suffix = {"relaxed": "", "acquire": "A", "release": "L"}.get(step.order, "AL")
    return [f"MOV W9,#{step.value}", f"{'LDADD' if step.kind == 'add' else 'SWP'}{suffix} W9,W{number},{address}"]


def for_aarch64(test: Test) -> str:
    numbers = range(len(test.threads))
    addresses = " ".join(f"{thread}:X{10 + index}={location};" for thread in numbers
                         for index, location in enumerate(test.locations()))
    columns = [[f"P{thread}"] + [line for number in range(len(test.threads[thread]))
                                 for line in aarch64_step(test, thread, number)] for thread in numbers]
    rows = [" | ".join(row) + " ;\n" for row in zip_longest(*columns, fillvalue="")]
    return f"AArch64 test\n{{ {addresses} }}\n" + "".join(rows) + test.condition("X")
