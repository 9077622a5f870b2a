"""Two agents in one JVM, with one registry. The leaf profiler has a static copy of the library."""

import json
import re
import shutil

from harness import AGENT, BUILD, JvmTest, Service, agent, needs_unloading, summary

LEAF_PROFILER = agent("no-callback", BUILD / "agent-example/libleaf-profiler.so")


def retained(stdout):
    return [int(count) for count in re.findall(r"its detach, (\d+) unloaded", stdout)]


@needs_unloading
class TwoAgents(JvmTest):
    def assert_leaves_are_named(self, stdout):
        leaves = re.findall(r"^leaf (\S*)", stdout, re.MULTILINE)
        self.assertIn("workloads/Answer.burn", leaves)
        self.assertNotIn(".", leaves)

    def test_the_one_without_a_callback_closes_the_gate_whichever_made_the_registry(self):
        ours = agent("file=%n.collapsed,loop=50ms,interval=1ms,shared,lines,report=report.json")
        for first, second in [(ours, LEAF_PROFILER), (LEAF_PROFILER, ours)]:
            with self.subTest(ours_first=first is ours):
                result = self.workload("loaders", 750, first, second)
                stdout = result.outcome.stdout
                self.assert_all_right(result.verdicts)
                self.assert_leaves_are_named(stdout)
                self.assertIn('gate closed by agent "leaf-profiler"', stdout)
                before, after = retained(stdout)
                self.assertGreater(before, 100)
                self.assertLess(after, before / 2)
                causes = json.loads((self.directory / "report.json").read_text())["causes"]
                closers = [cause["agent"] for cause in causes if cause["cause"] == "gate_closed"]
                self.assertEqual(closers, ["leaf-profiler"] if first is ours else [])

    def test_one_comes_and_goes_while_the_other_stays(self):
        service = Service(self, agent("file=first,interval=1ms,shared,reclaim"), LEAF_PROFILER)
        for file in ["first", "second"]:
            service.work()
            self.assertTrue(service.attach("stop"))
            self.assert_all_right(service.verdicts(file))
            self.assertTrue(service.attach("file=second,interval=1ms,shared,reclaim"))
        self.assertEqual(summary(service.stderr, "methods")["freed"], 0)
        self.assertEqual(service.finish(), 0)
        self.assert_leaves_are_named(service.process.stdout.read())


@needs_unloading
class LastUser(JvmTest):
    def test_it_ends_the_binding_and_the_next_makes_a_new_one(self):
        for walker in ["auto", "jvmti"]:
            with self.subTest(walker):
                options = f"interval=1ms,shared,walker={walker}"
                copy = shutil.copy(AGENT, self.directory / f"{walker}.so")
                service = Service(self, agent(f"file=first,{options}"))
                service.work()
                self.assertTrue(service.attach(f"file=second,{options}", copy))
                self.assertTrue(service.attach("stop"))
                service.work()
                self.assertTrue(service.attach("stop", copy))
                self.assertTrue(service.attach(f"file=third,{options}"))
                self.assertEqual(service.finish(), 0)
                self.assert_all_right(service.verdicts("first"))
                self.assert_all_right(service.verdicts("second"))
                first, second, third = map(int, re.findall(r"registered, (\d+) unloaded", service.stderr))
                self.assertTrue(third < 100 < first < second - 100, (first, second, third))
