"""The frames that virtual threads have left in the heap."""

import os
from collections import Counter

from harness import JDK, JvmTest, agent, needs_jdk
from test_walker import WALL_CLOCK, preloading

# For a longer run than the tests have time for.
MILLISECONDS = os.environ.get("TEST_SERVER_MILLISECONDS", "2000")
CALLERS = {
    "computeCheap": ["serve", "cheap", *["descend"] * 3, "service"],
    "computeDear": ["serve", "dear", *["descend"] * 40, "service"],
}
ENTRY = [f"jdk/internal/vm/Continuation.{name}" for name in ["run", "enterSpecial", "enter", "enter0"]]


@needs_jdk(21)
class WithEachCollector(JvmTest):
    def judge_server(self):
        """The weights of the stacks under each leaf, and of those that are cut."""
        weights = Counter()
        for frames, weight in self.stacks():
            names = [frame.partition(".")[2] for frame in frames if frame.startswith("workloads/Endpoints.")]
            leaf = next((name for name in names if name in CALLERS), None)
            if not leaf:
                continue
            callers = names[: names.index(leaf)]
            if frames[0] == "[callers_in_heap]":
                self.assertEqual(callers, CALLERS[leaf][len(CALLERS[leaf]) - len(callers) :])
                weights["cut"] += weight
            else:
                self.assertEqual(callers, CALLERS[leaf])
                self.assertEqual(frames[0], "java/util/concurrent/ForkJoinWorkerThread.run")
                self.assertEqual([frame for frame in frames if frame in ENTRY], ENTRY)
                weights[leaf] += weight
        if "TEST_SERVER_MILLISECONDS" in os.environ:
            print(f"# JDK {JDK.version}: {dict(weights)}")
        self.assertLess(weights["cut"], weights.total() / 10, weights)
        return weights

    def test_a_servers_endpoints_have_their_own_time(self):
        with preloading(WALL_CLOCK):
            self.profile("walker=hotspot,interval=100us", "Endpoints", MILLISECONDS)
        weights = self.judge_server()
        self.assertGreater(weights["computeDear"], weights["computeCheap"])

    def test_and_their_own_allocations(self):
        self.profile("walker=hotspot,alloc=16k", "Endpoints", MILLISECONDS)
        weights = self.judge_server()
        self.assertAlmostEqual(weights["computeDear"] / weights["computeCheap"], 3, delta=1)

    def test_frames_that_are_redefined_while_frozen_keep_their_lines(self):
        for options in [[agent("file=out.collapsed,walker=hotspot,lines,interval=1ms")],
                        [agent("file=out.collapsed,walker=hotspot,lines,alloc=16k"), "-Dallocate=true"]]:
            with self.subTest(options):
                verdicts = self.workload("frozen", 200, *options).verdicts
                self.assert_all_right(verdicts)
                self.assertEqual(verdicts.lost_lines, 0)


@needs_jdk(21)
class Connecting(JvmTest):
    def test_the_check_passes_whatever_compiles_and_without_continuations(self):
        for options in [["-Xcomp", "-XX:TieredStopAtLevel=1"], ["-Xint"], ["-Xss200k"], ["-XX:-UseCompressedOops"],
                        ["-XX:+UnlockExperimentalVMOptions", "-XX:-VMContinuations"]]:
            with self.subTest(options):
                outcome = self.java(*options, agent("file=out.collapsed,walker=hotspot"), "-version")
                self.assertEqual(outcome.status, 0, outcome.stderr)

    def test_the_scheduler_is_left_for_the_application_to_set_up(self):
        outcome = self.java("-Xlog:class+init=info", agent("file=out.collapsed,walker=hotspot"), "-version")
        self.assertIn("Initializing 'jdk/internal/vm/Continuation'", outcome.stdout)
        self.assertNotIn("Initializing 'java/lang/VirtualThread'", outcome.stdout)
