"""Finding a memory order in the library's source."""

import re
import sys
from pathlib import Path

FUNCTION = re.compile(r"^((?:/\*.*\*/\n)?)\w[^;{}]*?(\w+)\([^;{}()]*\)\n(\{\n.*\n(?:.*\n)*?\}\n)", re.MULTILINE)
ORDER = re.compile(r"memory_order_(\w+)|ck_pr_fence_(\w+)\(")
CK_FENCES = {"memory": "seq_cst", "load": "acquire"}
LITERAL = ("acquire", "release", "seq_cst")


class Sites:
    def __init__(self, source: Path) -> None:
        self.functions = {f"{path.relative_to(source)}:{name}": comment + body
                          for path in sorted(source.rglob("*.[ch]"))
                          for comment, name, body in FUNCTION.findall(path.read_text())}
        self.used: set[str] = set()

    def order_at(self, site: str) -> str:
        if site in LITERAL:
            return site
        name, _, number = site.partition("#")
        found = [key for key in self.functions if key.endswith(("/" if ":" in name else ":") + name)]
        if len(found) != 1:
            sys.exit(f"@{site} must name one function, not {len(found)}")
        self.used.add(found[0])
        orders = [order or CK_FENCES[fence] for order, fence in ORDER.findall(self.functions[found[0]])]
        if int(number or 1) > len(orders):
            sys.exit(f"@{site}: the function has {len(orders)} orders")
        return str(orders[int(number or 1) - 1])

    def unused_pairs(self) -> list[str]:
        return [key for key, text in self.functions.items() if "Pairs with" in text and key not in self.used]
