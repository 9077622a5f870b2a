"""The scorer passes a sound agent, and reports each kind of fault."""

import json
import subprocess
import sys
import unittest

from harness import AGENT, BUILD, HANG_SECONDS, JDK, SOURCE, JvmTest, agent
from judge import Method, judge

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


class Command(JvmTest):
    def score(self, agent_option, *arguments, workload="loaders", scale=0.005):
        home = ["--jdk", JDK.home] if JDK.home else []
        command = [sys.executable, SOURCE / "stress/jvm/score.py", agent_option, "--json", *home]
        command += ["--workload", workload, f"--scale={scale}", *arguments]
        process = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)
        return process.returncode, json.loads(process.stdout)[0]

    def replay(self, *lines):
        profile = self.directory / "profile"
        stacks = [f"{';'.join([*FIVE, *frames, *WORK])} {weight}\n" for frames, weight in lines]
        profile.write_text("".join(stacks))
        return self.score(agent(profile, FAULTY))

    def test_a_sound_agent_passes(self):
        options = agent("file=out.collapsed,interval=1ms", AGENT)
        status, row = self.score(options, "--jvm-option=-Xint", workload="memory", scale=0.1)
        self.assertEqual((status, row["ending"], row["lost"], row["wrong"]), (0, "ok", 0, 0))
        self.assertGreater(row["right"], 0)
        # Retain mode keeps at least the name and handle of every method.
        self.assertGreater(row["bytes_per_unloaded_method"], 16)

    def test_lost_and_wrong_names(self):
        status, row = self.replay(([RUN, METHOD], 4), ([RUN, "[unknown]"], 2), ([RUN, RUN], 1))
        self.assertEqual((status, row["right"], row["lost"], row["wrong"]), (1, 4, 2, 1))

    def test_an_empty_profile(self):
        status, row = self.replay()
        self.assertEqual((status, row["ending"]), (1, "empty"))

    def test_a_crash(self):
        status, row = self.score(agent("crash", FAULTY))
        self.assertEqual((status, row["ending"]), (1, "crash"))

    def test_a_hang(self):
        status, row = self.score(agent("hang", FAULTY), "--timeout=2")
        self.assertEqual((status, row["ending"]), (1, "hang"))
