"""Which deployment is responsible: the manual's example of an application that leaks."""

import json
import re
from collections import Counter

from harness import BUILD, SOURCE, JvmTest, Service, agent, messages, needs_jdk, needs_unloading, summary

EXAMPLE = SOURCE / "agent-example/demo/leak"
MARK = re.compile(r"shop/Shop\S+ \[(Server\$Deployment#\d+)\]")


def line_of(text):
    lines = (EXAMPLE / "shop/Shop.java").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def by_serial(marks):
    return sorted(marks, key=lambda mark: int(mark.partition("#")[2]))


@needs_unloading
class LeakTest(JvmTest):
    def serve(self, options):
        server, shop = (BUILD / "tests/jvm" / name for name in ["server.jar", "shop.jar"])
        outcome = self.java(agent(options), "-cp", server, "Server", shop)
        self.assertEqual(outcome.status, 0, outcome.stderr)
        return outcome

    def marks(self, pattern="*.collapsed"):
        return by_serial({found[1] for frame in self.frames(pattern) if (found := MARK.fullmatch(frame))})


class Deployments(LeakTest):
    def test_each_has_its_own_frames_and_only_the_leaked_one_is_listed(self):
        for walker in ["auto", "jvmti"]:
            with self.subTest(walker):
                options = f"file=out.collapsed,interval=1ms,loaders,report=report.json,walker={walker}"
                stderr = self.serve(options).stderr
                marks = self.marks()
                self.assertEqual(len(marks), 9)
                self.assertIn("java/lang/Thread.run", self.frames())
                self.assertEqual(len(re.findall(r"^methodid:   ", stderr, re.MULTILINE)), 1)
                self.assertIn(f"  {marks[0]}: ", stderr)

                [listed] = json.loads((self.directory / "report.json").read_text())["live_loaders"]
                self.assertEqual(f"{listed['class']}#{listed['serial']}", marks[0])
                self.assertEqual(listed["classes"], 2)  # Shop and its lambda
                self.assertGreaterEqual(listed["age_ms"], 9 * 200)
                stacks = self.stacks()
                leaked = sum(weight for frames, weight in stacks if f"[{marks[0]}]" in ";".join(frames))
                self.assertAlmostEqual(listed["share"], leaked / sum(w for _, w in stacks), places=4)


@needs_jdk(11)
class WithEachCollector(LeakTest):
    def test_live_allocations_lead_to_the_deployment_and_the_line(self):
        options = "file=%n.collapsed,event=alloc,live,loaders,lines,loop=300ms,provoke,alloc=64k"
        stderr = self.serve(options).stderr
        self.assertEqual(summary(stderr, "frames")["stale"], 0)
        last = max(self.directory.glob("*.collapsed"), key=lambda path: int(path.stem))
        self.assertGreater(int(last.stem), 1)
        marks, by_line = self.marks(last.name), Counter()
        for frames, weight in self.stacks(last.name):
            by_line[([frame for frame in frames if MARK.fullmatch(frame)] or [""])[-1]] += weight

        # The deployments that have gone are named in what they left behind, many files later.
        self.assertEqual(len(marks), 9)
        for mark in marks:
            self.assertAlmostEqual(by_line[f"shop/Shop.<init>:{line_of('auditLog.add')} [{mark}]"] / 2**20, 1, delta=0.1)
        leak = f"shop/Shop.refreshPrices:{line_of('priceHistory.add')} [{marks[0]}]"
        self.assertEqual(by_line.most_common(1)[0][0], leak)
        garbage = sum(weight for frame, weight in by_line.items() if "computePrices" in frame)
        self.assertLess(garbage, by_line[leak] / 5)


@needs_jdk(11)
class Live(JvmTest):
    def kept_bytes(self, file):
        return sum(weight for frames, weight in self.stacks(file) if "byte[]_[i]" in frames and "keep" in frames[-2])

    @needs_unloading
    def test_the_names_of_an_object_are_pinned_until_it_dies(self):
        service = Service(self, agent("file=out,live,alloc=64k,provoke,verbose"))
        service.work("keep an array")
        for _ in range(2):
            self.assertTrue(service.attach("dump"))
            self.assertAlmostEqual(self.kept_bytes("out") / 2**22, 1, delta=0.01)
        self.assertIn("kept/Plugin.make", self.frames("out"))
        self.assertGreater(summary(service.stderr, "methods")["retained"], 0)
        service.work("drop the array")
        for _ in range(2):
            self.assertTrue(service.attach("dump"))
        self.assertEqual(self.kept_bytes("out"), 0)
        self.assertEqual(summary(service.stderr, "methods")["retained"], 0)
        self.assertTrue(service.attach("stop"))
        self.assertEqual(service.finish(), 0)

    def test_a_halt_says_that_garbage_is_counted(self):
        service = Service(self, agent("file=out,live"))
        service.send("halt")
        self.assertEqual(service.process.wait(), 4)
        self.assertIn("halted without a collection", messages(service.stderr)[0])

    def test_garbage_is_not_live_although_the_jvm_skips_a_collection(self):
        stderr = self.profile("live,alloc=64k", "Splits", "garbageBesideDeflater").stderr
        arrays = sum(weight for frames, weight in self.stacks() if "workloads/Splits.largeArray" in frames)
        self.assertTrue(arrays < 300_000 or "would not collect" in stderr, arrays)

    def test_a_jvm_that_never_collects_is_told_of(self):
        epsilon = ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC"]
        self.assertIn("would not collect", self.java(*epsilon, agent("file=out,live"), "-version").stderr)

    def test_a_program_with_no_loader_of_its_own_has_none_listed(self):
        self.assertNotIn("live loaders", self.profile("", "Lambdas").stderr)
