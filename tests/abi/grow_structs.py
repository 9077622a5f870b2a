"""Joins headers into one in which every struct that can grow has one more field.

Usage: grow_structs.py OUTPUT HEADER...
"""

import re
import sys
from pathlib import Path

NEVER_GROW = {"mid_line", "mid_section"}

output, *headers = sys.argv[1:]
text = "".join(Path(header).read_text() for header in headers)
growing = set(re.findall(r"^typedef struct (\w+) \{", text, re.M)) - NEVER_GROW
assert growing
for name in growing:
    text = text.replace(f"\n}} {name};", f"\n    uint64_t added_later;\n}} {name};")
assert text.count("added_later") == len(growing)
Path(output).write_text(text)
