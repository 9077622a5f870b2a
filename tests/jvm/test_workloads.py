"""Names, on the workloads whose stacks carry their own answers."""

import re
import shutil

from harness import AGENT, JAR, UNLOADS_CLASSES, JvmTest, agent, messages, summary
from harness import needs_jdk, needs_unloading
from judge import judge, read_answers

CPU = "file=out.collapsed,interval=1ms"
LOOP = "file=out-%n.collapsed,loop=100ms"
CPU_LOOP = f"{LOOP},interval=1ms,reclaim"
ALLOCATING = "-Dallocate=true"
JVMTI = "walker=jvmti"
UNLOADS = "(loaders and hidden )?classes"


class WorkloadTest(JvmTest):
    def check(self, name, count, *options):
        """All names are right, although at least half the classes were unloaded."""
        result = self.workload(name, count, *options)
        self.assert_all_right(result.verdicts)
        stderr = result.outcome.stderr
        self.assertEqual(summary(stderr, "frames")["stale"], 0)
        self.assertEqual(summary(stderr, UNLOADS)["failed"], 0)
        if UNLOADS_CLASSES:
            self.assertGreaterEqual(result.facts["unloaded_classes"], count // 2)
        return result


class WithEachCollector(WorkloadTest):
    def check_unloading(self, name, options):
        stderr = self.check(name, 2000, agent(options)).outcome.stderr
        if UNLOADS_CLASSES:
            self.assertGreaterEqual(summary(stderr, UNLOADS)["unloaded"], 1000)
            self.assertGreater(summary(stderr, "frames")["unloaded"], 0)
        return summary(stderr, "methods")

    def test_throw_away_loaders_in_retain_mode(self):
        methods = self.check_unloading("loaders", f"{CPU},retain")
        self.assertEqual(methods["freed"], 0)
        self.assertEqual(methods["retained"] > 0, UNLOADS_CLASSES)

    def test_throw_away_loaders_are_freed_by_default(self):
        methods = self.check_unloading("loaders", CPU)
        self.assertEqual(methods["freed"] > 0, UNLOADS_CLASSES)

    def test_hidden_classes(self):
        self.check_unloading("hidden", f"{CPU},provoke")

    def test_thread_churn(self):
        self.check("threads", 3000, agent(f"{CPU_LOOP},threads"))

    def test_redefinition_keeps_names_and_lines(self):
        result = self.workload("redefine", 300, agent(f"{CPU},lines"))
        self.assert_all_right(result.verdicts)
        self.assertEqual(result.verdicts.lost_lines, 0)

    @needs_jdk(11)
    def test_allocations(self):
        result = self.check("loaders", 750, ALLOCATING, agent(f"{LOOP},alloc=128k,provoke,lines"))
        self.assertEqual(result.verdicts.with_lines, result.verdicts.right)
        self.assertEqual(summary(result.outcome.stderr, "frames")["unknown"], 0)


class Names(WorkloadTest):
    def test_one_name_in_many_loaders(self):
        self.check("same-name", 750, agent(CPU_LOOP))

    @needs_unloading
    def test_hidden_classes_of_the_bootstrap_loader(self):
        result = self.check("hidden", 750, f"-Xbootclasspath/a:{JAR}", agent(CPU))
        self.assertGreaterEqual(summary(result.outcome.stderr, UNLOADS)["unloaded"], 490)

    def test_parallel_loading(self):
        self.check("parallel", 1000, agent(CPU_LOOP))

    def test_deep_stacks_keep_their_leaf_end(self):
        self.check("deep", 250, agent(CPU))
        deep = [frames for frames, _ in self.stacks() if frames[-1] == "workloads/Answer.burn"]
        self.assertEqual({(frames[0], len(frames)) for frames in deep}, {("[truncated]", 2049)})

    @needs_jdk(21)
    def test_virtual_threads(self):
        self.check("virtual", 1000, agent(CPU_LOOP))

    @needs_jdk(21)
    def test_allocations_on_virtual_threads(self):
        self.check("virtual", 500, ALLOCATING, agent(f"{LOOP},alloc=128k,reclaim,threads"))

    def test_lines_survive_unloading(self):
        verdicts = self.check("loaders", 500, agent(f"{CPU},lines,sig")).verdicts
        self.assertEqual(verdicts.with_lines, verdicts.right)

    def test_a_running_old_version_has_its_own_name_and_line(self):
        verdicts = self.workload("obsolete", 200, agent(f"{CPU},lines")).verdicts
        self.assert_all_right(verdicts)
        self.assertEqual(verdicts.lost_lines, 0)


class WithJvmti(WorkloadTest):
    def test_throw_away_loaders_keep_their_names_and_lines(self):
        result = self.check("loaders", 750, agent(f"{CPU},{JVMTI},provoke,lines"))
        self.assertEqual(result.verdicts.lost_lines, 0)
        self.assertGreater(summary(result.outcome.stderr, "methods")["freed"], 0)

    def test_classes_of_30000_methods(self):
        stderr = self.check("huge", 2, agent(f"{CPU},{JVMTI},retain")).outcome.stderr
        methods = summary(stderr, "methods")
        self.assertGreater(methods["live"] + methods["retained"], 2 * 30000)

    def test_a_running_old_version_is_right_or_unknown(self):
        result = self.workload("obsolete", 200, agent(f"{CPU},{JVMTI},lines"))
        self.assertEqual(result.verdicts.wrong, 0, result.verdicts.examples)
        self.assertGreater(result.verdicts.right, 0)
        self.assertGreater(result.verdicts.lost, 0)
        unknown = summary(result.outcome.stderr, "frames")["unknown"]
        self.assertEqual(unknown, sum(weight * frames.count("[unknown]") for frames, weight in self.stacks()))
        self.assertEqual(len(re.findall(r"\d+ (frames are )?unknown", result.outcome.stderr)), 1)

    @needs_jdk(11)
    def test_lazy_mode_names_a_running_old_version(self):
        options = agent(f"file=out.collapsed,{JVMTI},alloc=64k,lines")
        self.assert_all_right(self.workload("obsolete", 100, ALLOCATING, options).verdicts)

    @needs_jdk(11)
    def test_lazy_mode_registers_only_sampled_methods(self):
        options = agent(f"file=out.collapsed,{JVMTI},alloc=16k,retain")
        result = self.workload("memory", 400, ALLOCATING, options)
        self.assert_all_right(result.verdicts)
        methods = summary(result.outcome.stderr, "methods")
        overloads = 500
        self.assertLess(methods["live"] + methods["retained"], len(self.frames()) + overloads)


class Memory(WorkloadTest):
    @needs_unloading
    def test_past_the_held_limit_names_are_stale_but_never_wrong(self):
        result = self.workload("loaders", 1000, agent(f"{CPU},provoke,heldlimit=1k"))
        self.assertEqual(result.verdicts.wrong, 0, result.verdicts.examples)
        self.assertGreater(result.verdicts.lost, 0)
        self.assertGreater(summary(result.outcome.stderr, "frames")["stale"], 0)
        self.assertIn("[stale]", self.frames())


class BesideOthers(WorkloadTest):
    def test_the_debugger_agent(self):
        debugger = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0"
        self.check("loaders", 500, debugger, agent(f"{CPU},reclaim,lines"))

    def test_a_second_copy_of_the_agent(self):
        copy = self.directory / "copy.so"
        shutil.copy(AGENT, copy)
        second = agent("file=second,interval=1ms,reclaim", copy)
        result = self.check("loaders", 500, agent(CPU), second)
        self.assert_all_right(judge(self.stacks("second"), read_answers(result.outcome.stdout)))

    def test_checked_jni_finds_nothing_and_stdout_is_untouched(self):
        # Without -Xrs, JDK 8 and 11 warn of the SIGINT that a shell's background job ignores.
        result = self.check("threads", 400, "-Xcheck:jni", "-Xrs", agent(f"{CPU},threads,lines"))
        lines = result.outcome.stdout.splitlines()
        # JDK 8's launcher earns a warning of its own, for a call that the agent never makes.
        expected = r"answer |fact |WARNING.* from CallStaticObjectMethod$"
        self.assertEqual([line for line in lines if not re.match(expected, line)], [])
        fallbacks = [line for line in messages(result.outcome.stderr) if JVMTI in line]
        self.assertRegex("\n".join(fallbacks), r"\Ausing .*: -Xcheck:jni would warn .*\Z")
