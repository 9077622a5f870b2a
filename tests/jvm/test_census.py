"""A short run of the census, and that its rules can fail."""

import re
import subprocess
import sys
import unittest

from harness import BUILD, HANG_SECONDS, JDK, SOURCE

sys.path.insert(0, str(SOURCE / "stress/census"))

from record import Frame, Kind, Pool, Record, Stack
from rules import fault_of_stack, fault_of_step

CENSUS = [sys.executable, "-B", SOURCE / "stress/census/census.py", BUILD / "stress/census/libcensus.so"]
# One or two of each kind, and those that have had a fault.
SHORT = (r"calls\.(adapters|handles|jni|nanoTime)|exceptions\.(mixed|null)|monitors\.inflated|recompiling\.(osr|return)"
         r"|ciphers\.(SHA-512|CRC32C)|strings\.indexOf|numbers\.remainder|panama\.(leaf|up)|virtual\.(mixed|nested|wait)")


class ShortRun(unittest.TestCase):
    def check(self, *setups, workloads, steps=8000):
        # The timer has few ticks here, and a loaded machine spreads those unevenly.
        options = ["--workloads", workloads, f"--steps={steps}", "--milliseconds=60", "--allow-lost=10"]
        options += [f"--setup={setup}" for setup in setups] + ([f"--jdk={JDK.home}"] if JDK.home else [])
        done = subprocess.run([*CENSUS, *options], capture_output=True, text=True, timeout=HANG_SECONDS)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        stepped = int(re.search(r"^all +(\d+)", done.stdout, re.MULTILINE)[1])
        not_walkable = sum(map(int, re.findall(r"^not_walkable: (\d+)", done.stdout, re.MULTILINE)))
        self.assertLess(not_walkable, stepped / 300, done.stdout)
        return done.stdout

    def test_no_stack_is_wrong_and_few_are_lost(self):
        report = self.check("tiered", "osr", workloads=SHORT)
        unreached = re.search(r"^No workload reached .*", report, re.MULTILINE)[0]
        self.assertIn("multiplyToLen", unreached)
        self.assertNotIn("DeoptimizationBlob", unreached)

    def test_in_a_call_of_the_jvm_that_never_returns(self):
        self.check("interpreter", workloads=r"exceptions\.incompatible", steps=20_000)

    @unittest.skipIf(JDK.version < 17, "needs Shenandoah")
    def test_a_barriers_frame_in_the_interpreter_is_no_methods(self):
        self.check("interpreter-shenandoah", workloads="calls", steps=20_000)

    @unittest.skipIf(JDK.version < 25, "needs JDK 25")
    def test_with_adapters_from_the_aot_cache(self):
        self.check("aot-cache", workloads=r"calls\.(adapters|recursion)")


def text(value):
    return b"\1" + len(value).to_bytes(2, "big") + value.encode()


class Rules(unittest.TestCase):
    # Entry 1 is the method A.outer, and entry 7 is A.inner.
    POOL = Pool(b"\x0a\0\2\0\4" + b"\7\0\3" + text("A") + b"\x0c\0\5\0\6" + text("outer") + text("()V")
                + b"\x0a\0\2\0\x08" + b"\x0c\0\x09\0\6" + text("inner"))
    MAIN = Frame("census/Census", "main", 4, b"\xb8\0\1", Kind.INTERPRETED)
    OUTER = Frame("A", "outer", 9, b"\xb8\0\7", Kind.C2)
    INNER = Frame("A", "inner", 3, b"\xb1", Kind.C2)

    def fault(self, *frames, carrier_count=0):
        record = Record(pools={"A": self.POOL, "census/Census": self.POOL})
        return fault_of_stack(record, Stack(frames, carrier_count), True) or ""

    def step(self, before, after):
        return fault_of_step(Stack(before, 0), Stack(after, 0), ("Interpreter", "Interpreter")) or ""

    def test_a_stack_follows_the_bytecodes_from_the_root(self):
        self.assertEqual(self.fault(self.MAIN, self.OUTER, self.INNER), "")
        self.assertIn("does not call", self.fault(self.MAIN, self.INNER))
        self.assertIn("does not call", self.fault(self.MAIN, self.OUTER, self.INNER, self.INNER))
        self.assertIn("first frame", self.fault(self.OUTER, self.INNER))
        self.assertIn("carrier", self.fault(self.MAIN, self.OUTER, carrier_count=1))

    def test_an_instruction_makes_or_ends_one_frame(self):
        two, three = (self.MAIN, self.OUTER), (self.MAIN, self.OUTER, self.INNER)
        self.assertEqual(self.step(three, two), "")
        self.assertEqual(self.step(two, (*two, self.INNER._replace(location=0))), "")
        self.assertIn("from nowhere", self.step(two, three))
        self.assertIn("callers", self.step(three, (self.MAIN,)))
        self.assertIn("callers", self.step(three, (self.MAIN, self.OUTER._replace(location=20), self.INNER)))
