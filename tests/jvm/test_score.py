"""The scorer passes a sound agent, and reports each kind of fault."""

import argparse
import json
import subprocess
import sys
import unittest
from random import Random

from harness import AGENT, BUILD, HANG_SECONDS, JDK, SOURCE, JvmTest, agent, needs_jdk
from call_graph import CallGraph, judge_by_graph
from frames import java_method
from generator import LAYERS, generate
from judge import Method, judge, read_answers
from score import share
from shares import measure_shares

FAULTY = BUILD / "tests/jvm/libfaulty-agent.so"
FIVE = [f"workloads/Answer.{step}" for step in ["begin", "one", "zero", "one", "call"]]
WORK = ["workloads/Answer.end", "workloads/Answer.burn"]
RUN, METHOD = "workloads/Generated5.run", "workloads/Generated5.method5"


class Judge(unittest.TestCase):
    def verdict(self, *frames):
        answers = {5: Method("workloads/Generated5", "method5", 6)}
        verdicts = judge([([*FIVE, *frames, *WORK], 1)], answers)
        return {(1, 0, 0): "right", (0, 1, 0): "lost", (0, 0, 1): "wrong"}[
            verdicts.right, verdicts.lost, verdicts.wrong
        ]

    def test_any_usual_spelling_is_right(self):
        for frame in [
            "workloads.Generated5.method5",
            "workloads/Generated5::method5",
            "workloads/Generated5.0x00007f3c04001000.method5_[j]",
            "workloads/Generated5/1831932724.method5()V:6",
        ]:
            self.assertEqual(self.verdict(RUN, frame), "right", frame)

    def test_a_placeholder_or_a_gap_is_lost(self):
        for frames in [[RUN, "[unknown]"], ["[stale_jmethodID]", METHOD], [RUN], []]:
            self.assertEqual(self.verdict(*frames), "lost", frames)

    def test_another_class_method_line_or_order_or_garbage_is_wrong(self):
        for frames in [
            [RUN, "workloads/Generated55.method5"],
            [RUN, "workloads/Generated5.method55"],
            [RUN, f"{METHOD}:7"],
            ["[unknown]", "java/lang/String.length"],
            [METHOD, RUN],
            [RUN, METHOD, METHOD],
            [RUN, "\ufffd\ufffd.\ufffd"],
        ]:
            self.assertEqual(self.verdict(*frames), "wrong", frames)

    def test_lines_are_right_lost_or_wrong(self):
        stacks = [
            ([f"{RUN}:6", f"{METHOD}:6"], 1),
            ([f"{RUN}:6", METHOD], 2),
            ([f"{RUN}:0", f"{METHOD}:-1"], 4),
            ([f"{RUN}:6", f"{METHOD}:5"], 8),
            ([f"{RUN}:5", "[unknown]"], 16),
            ([f"{RUN}:5", f"{RUN}:5"], 32),
        ]
        answers = {5: Method("workloads/Generated5", "method5", 6)}
        verdicts = judge([([*FIVE, *frames, *WORK], weight) for frames, weight in stacks], answers)
        lines = verdicts.with_lines, verdicts.lost_lines, verdicts.wrong_lines
        self.assertEqual(lines, (1, 6, 24))
        self.assertEqual((verdicts.right, verdicts.lost, verdicts.wrong), (7, 0, 56))


def verdict_by_graph(frames, graph):
    verdicts = judge_by_graph([(frames, 1)], graph)
    return {
        (0, 0, 0, 0, 0): "not judged",
        (1, 0, 0, 1, 0): "right",
        (1, 0, 0, 0, 0): "lost line",
        (0, 1, 0, 0, 0): "lost",
        (0, 0, 1, 0, 0): "wrong",
        (0, 0, 1, 0, 1): "wrong line",
    }[verdicts.right, verdicts.lost, verdicts.wrong, verdicts.with_lines, verdicts.wrong_lines]


class JudgeByGraph(unittest.TestCase):
    GRAPH = CallGraph(
        "p/P.main",
        {
            "p/P.main": {1: {"p/A.a"}, 2: {"p/C.c"}},
            "p/A.a": {10: set(), 11: {"p/B.b"}},
            "p/B.b": {20: {"java/Math.sin"}, 21: {"java/System.copy"}},
            "p/C.c": {30: set()},
            "java/System.copy": {},
        },
    )

    def expect(self, verdict, *stacks):
        for stack in stacks:
            self.assertEqual(verdict_by_graph(stack.split(";"), self.GRAPH), verdict, stack)

    def test_a_legal_stack_may_end_at_any_line(self):
        self.expect(
            "right",
            "p/P.main:2",
            "p/P.main:1;p/A.a:10",
            "p/P.main:1;p/A.a:11;p/B.b:21;java/System.copy",
            "p/P.main:1;p/A.a:11;p/B.b:20;java/Math.sin;java/StrictMath.sin:7",
            "p/P.main:1;p/A.a:11;p/B.b:20;java/Math.sin;java/System.copy",
        )

    def test_frames_that_are_not_java_are_passed_over(self):
        self.expect(
            "right",
            "[main tid=7];p.P.main:1_[0];p.A.a:11_[i];itable stub",
            "[unknown];JavaMain;p/P.main:1;Runtime1::new_instance;[vdso]",
            "p/P.main:1;p/A.a:10;int[]_[i]",
            "p/P.main:1_[0];p/A.a:10_[j];[somewhere_in p/A.a];itable stub",
        )

    def test_a_missing_line(self):
        self.expect("lost line", "p/P.main;p/A.a", "p/P.main:1;p/A.a:0", "p/P.main;p/A.a:10")

    def test_a_line_of_another_call_or_method(self):
        self.expect(
            "wrong line",
            "p/P.main:2;p/A.a:10",
            "p/P.main:1;p/A.a:20",
            "p/P.main:1;p/A.a:11;p/B.b:21;java/Math.sin",
            "[truncated];p/A.a:10;p/B.b:20",
        )

    def test_a_stack_must_reach_the_root(self):
        self.expect("wrong", "p/A.a;p/B.b", "[main tid=7];p/A.a", "java/Thread.run;p/P.main")

    def test_the_jdk_only_where_it_is_called(self):
        self.expect(
            "wrong",
            "p/P.main;p/A.a;java/Math.sin",
            "p/P.main;p/A.a;p/B.b;java/StrictMath.sin",
            "p/P.main;p/A.a;p/B.b;java/Math.sin;p/C.c",
            "p/P.main;p/A.a;p/B.b;java/System.copy;java/System.copy",
            "p/P.main;\ufffd.\ufffd",
        )

    def test_a_marked_gap_is_lost(self):
        self.expect(
            "lost",
            "[truncated];p/B.b",
            "p/P.main:1;[unknown];p/B.b:20",
            "p/P.main;[unknown];java/StrictMath.sin",
            "p/P.main;p/A.a;[unknown]",
        )

    def test_a_gap_excuses_nothing_else(self):
        self.expect(
            "wrong",
            "[truncated];p/B.b;p/A.a",
            "p/P.main;p/A.a;[unknown];p/A.a",
            "p/P.main;p/C.c;[unknown];p/B.b",
            "p/P.main;p/C.c;[unknown];java/Math.sin",
            "p/A.a;[unknown]",
        )

    def test_other_threads_and_failed_walks_are_not_judged(self):
        self.expect("not judged", "[not_walkable]", "java/Thread.run;java/Math.sin")


class GeneratedProgram(unittest.TestCase):
    PROGRAM = generate(1)

    def random_stack(self, random):
        """A legal one, with lines, that ends in the last layer."""
        calls = self.PROGRAM.graph.calls
        frames, method = [], self.PROGRAM.graph.root
        for _ in range(1 + LAYERS):
            sites = [
                (line, callee)
                for line, callees in calls[method].items()
                for callee in sorted(callees)
                if "_" in callee or callee.endswith(".round")
            ]
            line, callee = random.choice(sites)
            frames.append(f"{method}:{line}")
            method = callee
        return [*frames, f"{method}:{min(calls[method])}"]

    def test_the_seed_decides_the_program(self):
        self.assertEqual(generate(1), self.PROGRAM)
        self.assertNotEqual(generate(2).graph, self.PROGRAM.graph)

    def test_every_method_is_called(self):
        graph = self.PROGRAM.graph
        uncalled = set(graph.calls).difference(*map(graph.callees, graph.calls))
        self.assertEqual(uncalled, {graph.root})

    def test_any_skipped_repeated_or_swapped_frame_is_wrong_even_without_lines(self):
        random, graph = Random(0), self.PROGRAM.graph
        for _ in range(50):
            lined = self.random_stack(random)
            self.assertEqual(verdict_by_graph(lined, graph), "right", lined)
            stack = [frame.partition(":")[0] for frame in lined]
            for place in range(len(stack) - 1):
                below, (frame, callee, *above) = stack[:place], stack[place:]
                for middle in [[callee], [frame, frame, callee], [callee, frame]]:
                    spoilt = [*below, *middle, *above]
                    self.assertEqual(verdict_by_graph(spoilt, graph), "wrong", spoilt)

    def test_an_inner_frame_of_the_right_layer_is_seldom_legal_by_chance(self):
        random, graph = Random(0), self.PROGRAM.graph
        verdicts = []
        for _ in range(500):
            stack, other = self.random_stack(random), self.random_stack(random)
            place = random.randrange(2, len(stack) - 1)
            if stack[place] != other[place]:
                stack[place] = other[place]
                verdicts.append(verdict_by_graph(stack, graph))
        self.assertLess(verdicts.count("right"), 0.03 * len(verdicts))


class Shares(JvmTest):
    def test_java_frames_and_their_lines(self):
        for frame, line in [
            ("Main.main", 0),
            ("java.lang.Thread.run:840_[j]", 840),
            ("java/lang/String.<init>([B)V:12", 12),
            ("java/lang/Math.max_[i]", 0),
            ("Main$$Lambda$1.0x00007f3c04001000.run", 0),
            ("clojure/core$map$fn__5935.invoke:2770", 2770),
            ("kotlin/UInt.box-impl:3", 3),
        ]:
            self.assertEqual(java_method(frame).line, line, frame)

    def test_other_frames(self):
        for frame in [
            "[unknown_Java]",
            "[pool.worker tid=7]",
            "I2C/C2I adapters(0xba)",
            "JavaThread::run",
            "/usr/lib/libz.so.1",
            "libjvm.so",
            "clock_gettime@@GLIBC_2.17",
            "inflate.part.0",
            "do_futex.isra.0_[k]",
            "java.lang.String_[i]",
            "java.lang.String[]_[i]",
        ]:
            self.assertIsNone(java_method(frame), frame)

    def test_nothing_has_no_share(self):
        shares = measure_shares([])
        self.assertEqual((shares.frames_with_lines, shares.samples_without_stack), (None, None))

    def test_the_command(self):
        profile = self.directory / "any.collapsed"
        profile.write_text(
            "[truncated];A.a:1;A.b:0;stub 3\nA.a:1;A.b:2;[somewhere_in A.b] 3\n"
            "[main tid=7];[not_walkable] 1\nstart_thread;Thread::call_run 3\n[JVM];[VM Thread] 9\n"
            "[VM Thread];[not_Java_thread] 9\n"
        )
        command = [sys.executable, "-B", SOURCE / "stress/jvm/shares.py", "--json", profile]
        self.assertEqual(
            json.loads(subprocess.check_output(command)),
            {"samples": 10, "frames_with_lines": 0.75, "samples_without_stack": 0.4},
        )


class Command(JvmTest):
    def score(self, agent_option, *arguments, workload="loaders", scale=0.005):
        home = ["--jdk", JDK.home] if JDK.home else []
        command = [sys.executable, SOURCE / "stress/jvm/score.py", agent_option, "--json", *home]
        command += ["--workload", workload, f"--scale={scale}", *arguments]
        process = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)
        return process.returncode, json.loads(process.stdout)[0]

    def replay(self, *lines, options=()):
        profile = self.directory / "profile"
        stacks = [f"{';'.join([*FIVE, *frames, *WORK])} {weight}\n" for frames, weight in lines]
        profile.write_text("".join(stacks))
        return self.score(agent(profile, FAULTY), *options)

    def test_a_sound_agent_passes(self):
        options = agent("file=out.collapsed,interval=1ms,walker=jvmti,retain", AGENT)
        # In so short a run, C2's own memory would hide the growth.
        status, row = self.score(options, "--jvm-option=-XX:TieredStopAtLevel=1", workload="memory", scale=0.1)
        self.assertEqual((status, row["ending"], row["lost"], row["wrong"]), (0, "ok", 0, 0))
        self.assertGreater(row["right"], 0)
        # That walker in retain mode keeps at least the name and handle of every method.
        self.assertGreater(row["bytes_per_unloaded_method"], 16)

    def test_lost_and_wrong_names_and_lines(self):
        status, row = self.replay(
            ([f"{RUN}:6", f"{METHOD}:6"], 3),
            ([RUN, METHOD], 4),
            ([RUN, "[unknown]"], 2),
            ([RUN, RUN], 1),
            ([RUN, f"{METHOD}:7"], 5),
        )
        self.assertEqual((status, row["right"], row["lost"], row["wrong"]), (1, 7, 2, 6))
        self.assertEqual((row["right_lines"], row["lost_lines"], row["wrong_lines"]), (3, 4, 5))
        shares = row["samples"], row["frames_with_lines"], row["samples_without_stack"]
        self.assertEqual(shares, (15, 11 / 133, 0))

    def test_lost_names_fail_unless_their_share_is_allowed(self):
        lines = ([RUN, METHOD], 9), ([RUN, "[unknown]"], 1)
        for options, expected in [([], 1), (["--allow-lost=9%"], 1), (["--allow-lost", "0.1"], 0)]:
            self.assertEqual(self.replay(*lines, options=options)[0], expected, options)

    def test_shares_as_people_type_them(self):
        self.assertEqual([share(text) for text in ["5%", "0.05", ".5%", "0", "100%"]], [0.05, 0.05, 0.005, 0, 1])
        for text in ["5", "1", "101%", "-1%", "nan", "", "%", "five"]:
            self.assertRaisesRegex(argparse.ArgumentTypeError, "write 5% or 0.05", share, text)

    def test_each_version_has_a_number_and_a_line_of_its_own(self):
        result = self.workload("versions", 5)
        versions = {n: Method("workloads/Generated0", "method0", n + 1) for n in range(6)}
        self.assertEqual(read_answers(result.outcome.stdout), versions)

    @needs_jdk(11)
    def test_the_generated_program_runs_as_its_graph_says(self):
        # A profile of allocations has exact stacks, so a wrong one would be the judge's fault.
        options = agent("file=out.collapsed,lines,alloc=4k")
        extra = ["--seed=2", f"--keep={self.directory}/new"]
        status, row = self.score(options, *extra, workload="generated", scale=0.05)
        self.assertEqual((status, row["ending"], row["wrong"]), (0, "ok", 0))
        self.assertGreater(row["right_lines"], 0)
        (source,) = self.directory.glob("new/generated-*/Program.java")
        self.assertEqual(source.read_text(), generate(2).source)
        self.assertIn("methodid: ", source.with_name("stderr.txt").read_text())
        self.assertIn("fact ", source.with_name("stdout.txt").read_text())

    def test_an_empty_profile(self):
        status, row = self.replay()
        self.assertEqual((status, row["ending"]), (1, "empty"))

    def test_a_crash(self):
        status, row = self.score(agent("crash", FAULTY))
        self.assertEqual((status, row["ending"]), (1, "crash"))

    def test_a_hang(self):
        status, row = self.score(agent("hang", FAULTY), "--timeout=2")
        self.assertEqual((status, row["ending"]), (1, "hang"))
