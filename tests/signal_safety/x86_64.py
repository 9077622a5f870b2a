"""What x86-64 instructions lead to."""

import re

from library import INDIRECT_CALL, NEVER_RETURNS, SYSTEM_CALL, THREAD_LOCAL

STACK_CANARY = "%fs:0x28"
PREFIXES = re.compile(r"^((addr32|bnd|notrack|repz?|data16|rex\.W|cs) +)+")


class X86_64:
    def __init__(self, library):
        self.library = library
        self.texts = [PREFIXES.sub("", instruction.text) for instruction in library.code]

    def is_jump_table(self, position):
        return self.texts[position].startswith("jmp") and any(
            re.match(r"movslq +(0x0)?\(.*,4\)", text) for text in self.texts[position - 4 : position]
        )

    def step(self, position):
        library, text = self.library, self.texts[position]
        targets, uses = [], []
        if "%fs:" in text and STACK_CANARY not in text:
            uses.append(THREAD_LOCAL)
        if text.startswith("syscall"):
            uses.append(SYSTEM_CALL)
        if imported := re.match(r"(?:call|j\w+) +[0-9a-f]+ <(\w+)@plt>", text):
            uses += library.through_plt(imported[1])
        elif imported := re.match(r"(?:call|jmp) +\*\S+\(%rip\) +# [0-9a-f]+ <(\w+)@", text):
            uses.append(imported[1])
        elif direct := re.match(r"(?:call|j\w+) +([0-9a-f]+) <", text):
            targets.append(library.position_of[int(direct[1], 16)])
        elif self.is_jump_table(position):
            targets += library.whole_function(position)
        elif re.search(r"(^| )(call|jmp)", text):
            uses.append(INDIRECT_CALL)

        if not re.match(r"jmp|ret|ud2|hlt", text) and NEVER_RETURNS not in uses:
            targets += library.following(position)
        return targets, uses
