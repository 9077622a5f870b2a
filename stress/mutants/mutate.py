#!/usr/bin/env python3
"""Usage: mutate.py SOURCE OUTPUT OLD NEW [OLD NEW]...

Copies a file of the library with a fault put in. Each OLD must occur exactly once.
"""

import sys
from pathlib import Path


def main(source: str, output: str, *edits: str) -> None:
    text = Path(source).read_text(encoding="utf-8")
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        if text.count(old) != 1:
            sys.exit(
                f"{source}: '{old}' occurs {text.count(old)} times, not once; "
                "update stress/mutants/meson.build"
            )
        text = text.replace(old, new)
    Path(output).write_text(text, encoding="utf-8")


main(*sys.argv[1:])
