"""What aarch64 instructions lead to.

Without a PLT, a call is an adrp of the GOT's page, an ldr of a slot, and a blr. The three may be far
apart, so this works out what each register and stack slot may hold at each instruction.

An import counts where its address is loaded, even if the call is not recognised, unless the address
is only prefetched. A call is indirect unless its target is known on every path.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from library import INDIRECT_CALL, NEVER_RETURNS, SYSTEM_CALL, THREAD_LOCAL, TLS_DESCRIPTOR

LOST_IMPORT = "an import that the walk lost track of"

REGISTER = re.compile(r"\b(?:[xw](\d+)|[vqdshb](\d+)|w?sp)\b")
MEMORY = re.compile(r"\[(x\d+|sp)(?:, #(-?\d+)|(, [^\]]+))?\](!|, )?")
DIRECT_BRANCH = re.compile(r"bl?|bc?\.\w+|[ct]bn?z")
# With "aa" or "ab", an instruction also authenticates its pointer.
REGISTER_BRANCH = re.compile(r"bl?r(a[ab]z?)?")
CALL = re.compile(r"bl|blr(a[ab]z?)?")
ENDS = re.compile(r"b|br(a[ab]z?)?|ret(a[ab])?|brk|udf|hlt")
WRITES_NONE = re.compile(r"st(?!l?x[rp]).*|f?c?cmpe?|c?cmn|tst|prfu?m|msr|dc|ic|ret.*")
WRITES_FIRST_ONLY = re.compile(r"(?!ld|swp|casp).*")
WRITES_SECOND = re.compile(r"swp|ld(add|clr|eor|set|[su]max|[su]min)")


class Value(NamedTuple):
    kind: str  # page, address, import, case (of a jump table) or unknown
    what: object = None
    origin: int = -1  # the position of a page's adrp, or of an import's ldr


UNKNOWN, CASE = Value("unknown"), Value("case")
ANYTHING = frozenset([UNKNOWN])


def register_name(match):
    """One name for all of a register's widths."""
    return f"x{match[1]}" if match[1] else f"v{match[2]}" if match[2] else "sp"


class Operation:
    """An instruction, taken apart."""

    def __init__(self, text):
        self.name, _, operands = text.split("//")[0].strip().partition("\t")
        label = re.search(r"([0-9a-f]+) <(.*)>$", operands)
        self.address, self.label = (int(label[1], 16), label[2]) if label else (None, "")
        self.text = operands[: label.start()] if label else operands
        memory = MEMORY.search(self.text)
        self.base = memory and memory[1]
        self.offset = int(memory[2] or 0) if memory and not memory[3] else None
        self.moves_base = bool(memory and memory[4])
        before = self.text[: memory.start()] if memory else self.text
        self.operands = before.rstrip(", ").split(", ")
        # For each operand, the register if it is wide enough for a pointer, or None.
        self.whole = [register_name(REGISTER.match(operand)) if re.fullmatch(r"[xd]\d+", operand) else None
                      for operand in self.operands]
        if WRITES_NONE.fullmatch(self.name) or self.is_branch():
            written = []
        elif WRITES_FIRST_ONLY.fullmatch(self.name):
            written = self.operands[:1]
        else:
            written = self.operands[1:] if WRITES_SECOND.match(self.name) else self.operands
        self.written = [register_name(match) for match in REGISTER.finditer(" ".join(written))]
        self.read = [register_name(match) for match in REGISTER.finditer(self.text)]
        for register in self.written:
            self.read.remove(register)
        self.written += [self.base] if self.moves_base else []

    def is_branch(self):
        return DIRECT_BRANCH.fullmatch(self.name) or REGISTER_BRANCH.fullmatch(self.name)

    def stack_slots(self):
        """The slot for each operand of a spill or a reload, and the bytes that each one covers."""
        is_spill = re.fullmatch(r"(ld|st)(u?r[bh]?|p)", self.name) and self.base in ("sp", "x29")
        if not is_spill or self.offset is None or self.moves_base:
            return [], 0
        size = {"q": 16, "x": 8, "d": 8}.get(self.text[0], 4)
        return [(self.base, self.offset + i * size) for i in range(len(self.operands))], size


class Aarch64:
    """A state maps registers and stack slots to their possible values. The rest hold ANYTHING."""

    def __init__(self, library):
        self.library = library
        self.operations = [Operation(instruction.text) for instruction in library.code]
        self.got, got = {}, library.section(".got")
        for address, kind, symbol, addend in library.relocations():
            if kind == "R_AARCH64_TLSDESC":
                self.got[address] = Value("import", TLS_DESCRIPTOR)
            elif kind == "R_AARCH64_GLOB_DAT":
                self.got[address] = Value("import", symbol)
            elif kind == "R_AARCH64_RELATIVE" and address in got:
                self.got[address] = Value("address", addend)  # a function in another source file
        self.got_pages = {address & ~0xFFF for address in self.got}
        self.states = {}
        self.readers = defaultdict(set)  # for a value's origin, the names of the instructions that read it
        self.find_states()

    def find_states(self):
        code = self.library.code
        entries = {i for i, at in enumerate(code) if at.starts_symbol and ".cold" not in at.symbol}
        pending = [(entry, {}) for entry in entries]
        while pending:
            position, state = pending.pop()
            if (old := self.states.get(position)) is not None:
                state = {place: old.get(place, ANYTHING) | state.get(place, ANYTHING) for place in old | state}
                if state == old:
                    continue
            self.states[position] = state
            called, successors, _ = self.branches(position)
            after = self.state_after(position)
            pending += [(target, {}) for target in called]
            pending += [(target, after) for target in successors if target not in entries]

    def held(self, position, place):
        return self.states[position].get(place, ANYTHING)

    def loaded(self, position):
        """What an ldr may get from the GOT."""
        operation = self.operations[position]
        if operation.name != "ldr" or operation.offset is None or not operation.whole[0]:
            return ANYTHING
        values = [self.got.get(base.what + operation.offset, UNKNOWN) if base.kind == "page" else UNKNOWN
                  for base in self.held(position, operation.base)]
        return frozenset(value._replace(origin=position) if value.kind == "import" else value for value in values)

    def sum_of(self, value, addend):
        if value.kind == "page" and addend.startswith("#"):
            return Value("address", value.what + int(addend[1:], 0))
        is_label = value.kind == "address" and value.what in self.library.position_of
        return CASE if is_label and REGISTER.match(addend) else UNKNOWN

    def results(self, position):
        """The values that the instruction puts in places, as far as they are followed."""
        operation = self.operations[position]
        name, whole = operation.name, operation.whole
        slots, _ = operation.stack_slots()
        if slots:
            moves = zip(whole, slots) if name.startswith("ld") else zip(slots, whole)
            return {to: self.held(position, source) for to, source in moves}
        if name == "adrp":
            return {whole[0]: frozenset([Value("page", operation.address, position)])}
        if name == "adr":
            return {whole[0]: frozenset([Value("address", operation.address)])}
        if name == "ldr":
            return {whole[0]: self.loaded(position)}
        if name in ("mov", "fmov"):
            return {whole[0]: self.held(position, whole[1])}
        if name == "csel":
            return {whole[0]: self.held(position, whole[1]) | self.held(position, whole[2])}
        if name == "add":
            values = self.held(position, whole[1])
            return {whole[0]: frozenset(self.sum_of(value, operation.operands[2]) for value in values)}
        if name == "bl":
            # gcc keeps values in any register that it knows the callee to leave alone.
            return {result: self.held(position, result) | ANYTHING for result in ("x0", "x1")}
        return {}

    def state_after(self, position):
        operation = self.operations[position]
        for register in operation.read:
            for value in self.held(position, register):
                self.readers[value.origin].add(operation.name)

        # Correct code reads no register that a call has spoilt, apart from the results.
        gone = {"x0", "x1", "x30"} if CALL.fullmatch(operation.name) else set(operation.written)
        slots, size = operation.stack_slots()
        if operation.name.startswith("st"):
            gone.update((base, (offset + i) & ~7) for base, offset in slots for i in range(0, size, 8))
        state = {place: values for place, values in self.states[position].items()
                 if place not in gone and place[0] not in gone}  # a slot goes with its base register
        return state | {place: values for place, values in self.results(position).items()
                        if place and values != ANYTHING}

    def cases(self, position):
        """Where a jump table may lead. Any other case is reached by falling into it."""
        return [i for i in self.library.whole_function(position)
                if self.operations[i - 1].is_branch() or ENDS.fullmatch(self.operations[i - 1].name)]

    def branches(self, position):
        """The positions that it calls, those that it goes on to, and what it uses for that."""
        library, operation = self.library, self.operations[position]
        targets, uses, returns = [], [], not ENDS.fullmatch(operation.name)
        if DIRECT_BRANCH.fullmatch(operation.name):
            if imported := re.fullmatch(r"(\w+)@plt", operation.label):
                uses = library.through_plt(imported[1])
                returns &= imported[1] != NEVER_RETURNS or operation.name != "bl"
            else:
                targets.append(library.position_of[operation.address])
        elif REGISTER_BRANCH.fullmatch(operation.name):
            values = self.held(position, operation.whole[0])
            returns &= any(value.what != NEVER_RETURNS for value in values)
            for value in values:
                if value.kind == "address" and value.what in library.position_of:
                    targets.append(library.position_of[value.what])
                elif value == CASE and operation.name == "br":
                    targets += self.cases(position)
                else:
                    uses.append(value.what if value.kind == "import" else INDIRECT_CALL)
        following = library.following(position) if returns else []
        return (targets, following, uses) if CALL.fullmatch(operation.name) else ([], targets + following, uses)

    def step(self, position):
        operation = self.operations[position]
        called, successors, uses = self.branches(position)
        readers = self.readers[position]
        if readers != {"prfm"}:
            uses += [value.what for value in self.loaded(position) if value.kind == "import"]
        if operation.name == "adrp" and operation.address in self.got_pages and not readers & {"ldr", "add"}:
            uses.append(LOST_IMPORT)
        if operation.name == "mrs" and "tpidr_el0" in operation.text:
            uses.append(THREAD_LOCAL)
        if operation.name == "svc":
            uses.append(SYSTEM_CALL)
        return called + successors, uses
