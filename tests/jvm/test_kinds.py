"""The agent's kinds of frames, stubs and inexact leaves, in collapsed stacks."""

import re

from harness import JDK, JvmTest, Service, agent, needs_jdk, summary

OUTER, INNER, COPY = (f"workloads/Kinds.{name}" for name in ["outer", "inner", "copy"])
COMPILED = ["-Xcomp", "-XX:CompileCommand=quiet", *(f"-XX:CompileCommand=compileonly,{name}" for name in [OUTER, INNER, COPY])]
C1 = [*COMPILED, "-XX:TieredStopAtLevel=1", f"-XX:CompileCommand=dontinline,{INNER}"]
C2 = [*COMPILED, "-XX:-TieredCompilation", f"-XX:CompileCommand=inline,{INNER}"]


def run_kinds(test, options, method, *jvm_options):
    outcome = test.java(*jvm_options, agent(f"interval=1ms,{options}"), "workloads.Kinds", method)
    test.assertEqual(outcome.status, 0, outcome.stderr)
    return outcome


class Kinds(JvmTest):
    def heaviest(self, name, file="out.collapsed"):
        return max((stack for stack in self.stacks(file) if name in ";".join(stack[0])), key=lambda stack: stack[1])[0]

    def test_ann_gives_async_profilers_suffixes(self):
        for options, outer, inner in [(["-Xint"], "_[0]", "_[0]"), (C1, "_[1]", "_[1]"), (C2, "_[j]", "_[i]")]:
            with self.subTest(outer):
                run_kinds(self, "file=out.collapsed,ann", "compute", *options)
                self.assertEqual(self.heaviest(INNER)[-2:], [OUTER + outer, INNER + inner])

    def test_the_suffix_follows_the_line_and_a_filter_sees_it(self):
        run_kinds(self, "file=out.collapsed,ann,lines,include=*_[i]", "compute", *C2)
        self.assertRegex(";".join(self.heaviest(INNER)), rf"{OUTER}:\d+_\[j\];{INNER}:\d+_\[i\]$")
        self.assertNotIn("[JVM]", self.frames())

    def test_jvmti_says_that_it_knows_only_native_methods(self):
        outcome = run_kinds(self, "file=out.collapsed,ann,walker=jvmti", "compute")
        self.assertIn("ann marks only native methods", outcome.stderr)
        self.assertIn(INNER, self.frames())

    def test_a_stub_is_a_frame_only_with_ann(self):
        run_kinds(self, "file=out.collapsed,ann,sig,lines,jstackdepth=3/1", "copyOnly", *C2)
        stub = "jbyte_disjoint_arraycopy|for?ward_copy_longs|copy_byte_f"  # aarch64's loop, as each JDK spells it
        self.assertRegex(";".join(self.heaviest(COPY)), rf"^\[truncated\];{COPY}\(\)V:\d+_\[j\];[^;]*({stub})[^;]*$")
        run_kinds(self, "file=out.collapsed", "copyOnly", *C2)
        self.assertEqual(self.heaviest(COPY)[-1], COPY)

    @needs_jdk(25)
    def test_an_adapter_from_the_aot_cache_has_the_name_of_any_other(self):
        options = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,*.adapted", "-Xbatch"]
        self.assertEqual(self.java(*options, "-XX:AOTCacheOutput=aot", "workloads.Kinds", "adaptOnly").status, 0)
        run_kinds(self, "file=out.collapsed,ann", "adaptOnly", *options, "-XX:AOTCache=aot")
        leaves = {frames[-1] for frames, _ in self.stacks()}
        self.assertIn("I2C/C2I adapters", leaves)
        self.assertEqual([leaf for leaf in leaves if re.fullmatch("[DFIJL]+", leaf)], [])

    def test_a_method_handles_stub_is_no_adapter_after_an_attach(self):
        service = Service(self, "-Xint", program=["workloads.Kinds", "invokeOnRequest"])
        self.assertTrue(service.attach("file=out.collapsed,ann,interval=1ms"))
        stub = "_invokeBasic" if JDK.version >= 17 else "MethodHandles adapters"
        # The stub has only a few instructions, so a sample in it can take a while.
        for _ in range(10):
            for _ in range(10):
                service.work()
            self.assertTrue(service.attach("dump"))
            if stub in self.frames():
                break
        self.assertEqual(service.finish(), 0)
        self.assertIn(stub, self.frames())
        self.assertNotIn("I2C/C2I adapters", self.frames())

    def test_the_kinds_of_a_flame_graph_do_not_show_in_a_collapsed_dump(self):
        service = Service(self, agent("file=out.html,interval=1ms"), program=["workloads.Kinds", "computeOnRequest"])
        self.assertTrue(service.attach("dump,file=out.collapsed"))
        self.assertEqual(self.heaviest(INNER)[-2:], [OUTER, INNER])
        self.assertEqual(len({tuple(frames) for frames, _ in self.stacks()}), len(self.stacks()))

    def test_code_from_before_vm_init_is_exact(self):
        run_kinds(self, "file=out.collapsed", "hashStrings", *C1, "-XX:CompileCommand=compileonly,*.hashCode")
        self.assertIn("java/lang/String.hashCode", self.frames())
        self.assertEqual([frame for frame in self.frames() if "somewhere_in" in frame], [])

    def test_code_from_before_an_attach_is_marked_and_counted(self):
        service = Service(self, *C2, program=["workloads.Kinds", "computeOnRequest"])
        self.assertTrue(service.attach("file=out.collapsed,interval=1ms,jstackdepth=3/1"))
        service.work()
        self.assertEqual(service.finish(), 0)
        root, method, mark = self.heaviest("[somewhere_in workloads/Kinds.")
        self.assertEqual((root, mark), ("[truncated]", f"[somewhere_in {method}]"))
        marked = sum(weight for frames, weight in self.stacks() if frames[-1].startswith("[somewhere_in "))
        self.assertEqual(summary(service.stderr, r"stacks.*somewhere_in.*\+DebugNonSafepoints")["samples"], marked)
