"""Finding a memory order in the source."""

import re
import sys
from pathlib import Path

FUNCTION = re.compile(r"^((?:/\*.*\*/\n)?)\w[^;{}]*?(\w+)\([^;{}()]*\)\n(\{\n.*\n(?:.*\n)*?\}\n)", re.MULTILINE)
ORDER = re.compile(r"memory_order_(\w+)|(ck_pr_fence_\w+)\(|"
                   r"\batomic_(?:load|store|exchange|fetch_[a-z]+|compare_exchange_[a-z]+)\(")
# An atomic call that spells no order matches neither group.
IMPLIED = {"ck_pr_fence_memory": "seq_cst", "ck_pr_fence_load": "acquire", "": "seq_cst"}
LITERAL = ("acquire", "release", "seq_cst")


class Sites:
    def __init__(self, roots: list[Path]) -> None:
        self.functions = {f"{path.relative_to(root.parent)}:{name}": comment + body
                          for root in roots for path in sorted(root.rglob("*.[ch]"))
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
        orders = [order or IMPLIED[fence] for order, fence in ORDER.findall(self.functions[found[0]])]
        if int(number or 1) > len(orders):
            sys.exit(f"@{site}: the function has {len(orders)} orders")
        return str(orders[int(number or 1) - 1])

    def unused_pairs(self) -> list[str]:
        return [key for key, text in self.functions.items() if "Pairs with" in text and key not in self.used]
