"""What the JVM tests share. As a command it runs tests and prints TAP:

  harness.py BUILD_DIR test_names_of_modules_or_classes...

TEST_JDK is the home of the JDK to test, and TEST_JVM_OPTIONS is added to each JVM's options.
"""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from dataclasses import replace
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(SOURCE / "stress/jvm"))

from jdk import Jdk
from judge import judge, read_answers, read_stacks
from workload import COMMON_OPTIONS, WORKLOADS, run_workload

BUILD = Path(sys.argv[1]).resolve()
AGENT = BUILD / "agent-example/libmethodid-agent.so"
JAR = BUILD / "tests/jvm/programs.jar"
NEIGHBOUR = BUILD / "tests/jvm/libneighbour.so"
HOSTS = BUILD / "tests/jvm/libhosts.so"
JDK = Jdk(Path(os.environ["TEST_JDK"]) if "TEST_JDK" in os.environ else None)
JVM_OPTIONS = ["-Xmx512m", *os.environ.get("TEST_JVM_OPTIONS", "").split()]
UNLOADS_CLASSES = not (JDK.version == 11 and "-XX:+UseZGC" in JVM_OPTIONS)
HANG_SECONDS = 180


def agent(options, library=AGENT):
    return f"-agentpath:{library}={options}"


def needs_jdk(version):
    return unittest.skipIf(JDK.version < version, f"needs JDK {version}")


needs_unloading = unittest.skipUnless(UNLOADS_CLASSES, "this collector unloads no classes")


def messages(stderr):
    return re.findall(r"^methodid: (.*)$", stderr, re.MULTILINE)


def summary(stderr, topic):
    """The last line such as "frames: 3 live, 0 stale", as a dictionary."""
    line = [message for message in messages(stderr) if re.match(topic, message)][-1]
    return {word: int(number) for number, word in re.findall(r"(\d+) \[?(\w+)", line)}


def facts(outcome):
    """What the program has measured of itself."""
    return {name: int(value) for name, value in re.findall(r"^fact (\w+) (\d+)$", outcome.stdout, re.MULTILINE)}


class JvmTest(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)

    def java(self, *arguments):
        return JDK.run([*JVM_OPTIONS, "-cp", str(JAR), *arguments], self.directory, HANG_SECONDS)

    def profile(self, options, program, *arguments, file="out.collapsed"):
        outcome = self.java(agent(f"file={file},{options}"), f"workloads.{program}", *arguments)
        self.assertEqual(outcome.status, 0, outcome.stderr)
        return outcome

    def neighbour(self, options, method):
        ours = agent(f"file=out.collapsed,{options}")
        outcome = self.java(agent("", NEIGHBOUR), ours, "workloads.Neighbour", method)
        self.assertEqual(outcome.status, 0, outcome.stderr)
        return outcome

    def host(self, options, method, file="out.collapsed", status=0):
        outcome = self.java(agent("", HOSTS), agent(f"file={file},{options}"), "workloads.Hosts", method)
        self.assertEqual(outcome.status, status, outcome.stderr)
        return outcome

    def weight_under(self, method, pattern="*.collapsed"):
        return sum(weight for frames, weight in self.stacks(pattern)
                   if any(frame.partition(":")[0].endswith(f".{method}") for frame in frames))

    def tool(self, name, *arguments):
        return subprocess.run([JDK.tool(name), *arguments], cwd=self.directory, check=True,
                              capture_output=True, text=True, timeout=HANG_SECONDS)

    def wait_for(self, condition):
        deadline = time.monotonic() + HANG_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def workload(self, name, count, *options):
        sized = replace(WORKLOADS[name], count=count)
        options = [*JVM_OPTIONS, *options]
        result = run_workload(JDK, JAR, sized, options, self.directory, HANG_SECONDS)
        self.assertEqual(result.ending, "ok", result.outcome.stdout[-2000:] + result.outcome.stderr)
        return result

    def stacks(self, pattern="*.collapsed"):
        return list(read_stacks(self.directory.glob(pattern)))

    def frames(self, pattern="*.collapsed"):
        return {frame for frames, _ in self.stacks(pattern) for frame in frames}

    def assert_every_sample_is_written(self, stderr, pattern="*.collapsed"):
        of_java = sum(weight for frames, weight in self.stacks(pattern) if frames[0] != "[JVM]")
        counted = [summary(stderr, rf"\d+ samples {state}")["samples"] for state in ["in", "lost"]]
        self.assertEqual(of_java, sum(counted))

    def assert_all_right(self, verdicts):
        self.assertEqual((verdicts.wrong, verdicts.lost), (0, 0), verdicts.examples)
        self.assertGreater(verdicts.right, 0)


class Service:
    """A running programs/Service.java, or another program that prompts as it does."""

    def __init__(self, test, *options, program=("workloads.Service",)):
        self.test = test
        self.stdout = ""
        self.stderr_path = test.directory / "stderr"
        arguments = [*JVM_OPTIONS, *COMMON_OPTIONS, *options, "-cp", JAR, *program]
        with self.stderr_path.open("w") as stderr:
            self.process = subprocess.Popen(
                [JDK.tool("java"), *arguments],
                cwd=test.directory,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
            )
        watchdog = threading.Timer(HANG_SECONDS, self.process.kill)
        watchdog.start()
        test.addCleanup(self.process.__exit__, None, None, None)
        test.addCleanup(self.process.kill)
        test.addCleanup(watchdog.cancel)
        self.await_prompt()

    @property
    def stderr(self):
        return self.stderr_path.read_text()

    def await_prompt(self):
        while (line := self.process.stdout.readline()) != "ready\n":
            self.test.assertTrue(line, f"the JVM ended: {self.stdout[-2000:]}{self.stderr}")
            self.stdout += line

    def send(self, command):
        print(command, file=self.process.stdin, flush=True)

    def work(self, command="work"):
        self.send(command)
        self.await_prompt()

    def finish(self):
        self.process.stdin.close()
        return self.process.wait()

    def attach(self, options, library=AGENT):
        """Did the agent accept them?"""
        pid = str(self.process.pid)
        if JDK.version > 8:
            command = [JDK.tool("jcmd"), pid, "JVMTI.agent_load", library, f'"{options}"']
        else:
            tools = Path(JDK.tool("java")).resolve().parents[1] / "lib/tools.jar"
            java = [JDK.tool("java"), "-cp", f"{JAR}:{tools}"]
            command = [*java, "workloads.Attach", pid, library, options]
        output = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)
        return "return code: 0" in output.stdout

    def verdicts(self, pattern):
        return judge(self.test.stacks(pattern), read_answers(self.stdout))


def each_test(suite):
    for member in suite:
        yield from each_test(member) if isinstance(member, unittest.TestSuite) else [member]


def main():
    tests = list(each_test(unittest.defaultTestLoader.loadTestsFromNames(sys.argv[2:])))
    print(f"1..{len(tests)}")
    passed = True
    for number, test in enumerate(tests, 1):
        result = unittest.TestResult()
        test.run(result)
        passed &= result.wasSuccessful()
        for failed, traceback in result.errors + result.failures:
            print(failed, traceback, sep="\n", file=sys.stderr)
        skip = "".join(f" # SKIP {reason}" for _, reason in result.skipped)
        verdict = "ok" if result.wasSuccessful() else "not ok"
        print(verdict, number, f"{test.id()}{skip}", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
