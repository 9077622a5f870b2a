"""The frames that virtual threads have left in the heap."""

import os
from collections import Counter

from harness import JDK, JvmTest, Service, agent, needs_jdk

# For a longer run than the tests have time for.
MILLISECONDS = os.environ.get("TEST_SERVER_MILLISECONDS", "2000")
CALLERS = {
    "computeCheap": ["serve", "cheap", *["descend"] * 3, "service"],
    "computeDear": ["serve", "dear", *["descend"] * 40, "service"],
}
ENTRY = [f"jdk/internal/vm/Continuation.{name}" for name in ["run", "enterSpecial", "enter", "enter0"]]


class ServerTest(JvmTest):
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


@needs_jdk(21)
class WithEachCollector(ServerTest):
    def test_a_servers_endpoints_have_their_own_time(self):
        self.profile("walker=hotspot,interval=1ms", "Endpoints", MILLISECONDS)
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
class Connecting(ServerTest):
    def test_without_continuations(self):
        options = ["-XX:+UnlockExperimentalVMOptions", "-XX:-VMContinuations"]
        outcome = self.java(*options, agent("file=out.collapsed,walker=hotspot"), "-version")
        self.assertEqual(outcome.status, 0, outcome.stderr)

    def test_an_attach_to_a_server_whose_continuations_are_compiled(self):
        service = Service(self, "-Xbatch", program=["workloads.Endpoints", "onRequest"])
        self.assertTrue(service.attach("file=out.collapsed,walker=hotspot,interval=1ms"), service.stderr)
        self.assertEqual(service.finish(), 0)
        self.judge_server()

    def test_the_scheduler_is_left_for_main_to_set_up(self):
        outcome = self.java("-Xlog:class+init=info", agent("file=out.collapsed,walker=hotspot"), "-version")
        self.assertIn("Initializing 'java/lang/Thread'", outcome.stdout)
        self.assertNotIn("Initializing 'java/lang/VirtualThread'", outcome.stdout)
