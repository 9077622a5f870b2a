"""The scorer's workloads, for as long as the figures in the docs need. Each test prints its figures.

The generated program gets TEST_SIGNALS signals, with TEST_PAUSE_MICROSECONDS after each.
TEST_SCORER_OPTIONS is for score.py.
"""

import json
import os
import subprocess
import sys
from dataclasses import replace
from statistics import mean

from harness import BUILD, JAR, JDK, JVM_OPTIONS, SOURCE, JvmTest, agent, messages
from workload import WORKLOADS, run_workload

SIGNALS = int(os.environ.get("TEST_SIGNALS", "1000000"))
SCORER_OPTIONS = os.environ.get("TEST_SCORER_OPTIONS", "").split()
HANG_SECONDS = 1800
EACH_SIGNAL = BUILD / "tests/jvm/libeach-signal.so"
PAUSE_MICROSECONDS = os.environ.get("TEST_PAUSE_MICROSECONDS", "40")


class Scored(JvmTest):
    def score(self, options, *arguments):
        command = [sys.executable, "-B", SOURCE / "stress/jvm/score.py", agent(f"file=out-%n.collapsed,loop=1s,{options}")]
        command += ["--json", f"--timeout={HANG_SECONDS}", f"--keep={self.directory}", *arguments]
        done = subprocess.run(command + ([f"--jdk={JDK.home}"] if JDK.home else []), capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)


class Names(Scored):
    def test_no_workload_loses_or_misnames_a_frame_under_the_default_walker(self):
        scores = self.score("interval=1ms,lines", "--skip=memory", *SCORER_OPTIONS)
        self.assertEqual([score["workload"] for score in scores if score["lost_lines"]], [])
        said = [line for path in self.directory.glob("*/stderr.txt") for line in messages(path.read_text())]
        self.assertEqual([line for line in said if "walker=jvmti" in line], [])
        print(f"# {sum(score['right'] for score in scores)} samples right in {len(scores)} workloads")


class Memory(Scored):
    def test_an_unloaded_method_leaves_under_a_byte(self):
        growths = []
        # One run's noise is about a byte.
        for _ in range(3):
            [score] = self.score("interval=10ms", "--workload=memory", "--scale=4")
            growths.append(score["bytes_per_unloaded_method"])
        print(f"# {growths} bytes for each unloaded method")
        self.assertLess(mean(growths), 1)


class Generated(JvmTest):
    def test_no_signal_gives_a_wrong_stack_and_few_give_none(self):
        options = [*JVM_OPTIONS, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]
        options.append(agent(PAUSE_MICROSECONDS, EACH_SIGNAL))
        right = lost = in_launcher = seed = 0
        while right < SIGNALS:
            seed += 1
            sized = replace(WORKLOADS["generated"], seed=seed, count=min(SIGNALS // 100, 20_000))
            result = run_workload(JDK, JAR, sized, options, self.directory, HANG_SECONDS)
            self.assertEqual(result.ending, "ok", result.outcome.stdout + result.outcome.stderr)
            self.assertEqual(result.verdicts.examples, [])
            self.assertGreater(result.verdicts.right, 0)
            right += result.verdicts.right
            lost += result.verdicts.lost + result.shares.no_stack_by_leaf["[not_whole]"]
            in_launcher += result.shares.no_stack_by_leaf["[no_Java_frame]"]
        print(f"# {right} signals right, {lost} lost and {in_launcher} outside Java, in {seed} programs")
        self.assertLess(lost, (right + lost) / 100)
