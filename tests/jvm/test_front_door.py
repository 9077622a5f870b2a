"""methodid/jvm.h, checked by programs/FrontDoorChecks.java, and the small profiler that is built on it."""


from harness import BUILD, SOURCE, JvmTest, Service, agent, needs_jdk, needs_unloading

DOOR = BUILD / "tests/jvm/libfront-door.so"
SCRIPTED_DOOR = BUILD / "tests/jvm/libfront-door-scripted.so"
SMALL = BUILD / "agent-example/libcontinuous-profiler.so"
ONLY_HOTSPOT, ONLY_JVMTI = 8, 16


class DoorTest(JvmTest):
    flags = 0
    library = DOOR

    def check(self, name, *options):
        outcome = self.java(*options, "workloads.FrontDoorChecks", str(self.library), str(self.flags), name)
        before_main, _, printed = outcome.stdout.partition("started\n")
        self.assertEqual((outcome.status, printed), (0, "passed\n"), outcome.stderr)
        if "-Xcheck:jni" not in options:  # under which JDK 8 warns of its own launcher
            self.assertEqual(before_main, "")


class OnEachBinding:
    @needs_unloading
    def test_names_lines_and_labels_from_a_handler_and_a_native_method(self):
        self.check("names")

    def test_a_stack_that_is_cut_has_a_mark(self):
        self.check("shallowAndWithoutLines")

    @needs_unloading
    def test_a_kept_sample_outlives_its_class(self):
        self.check("keeping")

    def test_a_visitor_that_stops_calls_back_or_stalls(self):
        self.check("visitors")

    def test_the_weights_add_up_when_the_table_is_full(self):
        self.check("fullTable")

    def test_two_users_in_a_storm_of_signals(self):
        self.check("twoUsers")

    def test_opening_and_closing_again_and_again(self):
        self.check("reopening")

    def test_a_sample_takes_little_of_the_threads_stack(self):
        self.check("smallStack")


class OnJvmti(OnEachBinding, DoorTest):
    flags = ONLY_JVMTI

    def test_the_only_known_kind_is_native(self):
        self.check("kinds", "-Dinner=", "-Douter=")


class OnHotSpot(OnEachBinding, DoorTest):
    flags = ONLY_HOTSPOT

    def test_new_code_at_the_address_of_old_code(self):
        only_ours = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,workloads/Generated*.*"]
        self.check("reusedCode", "-Xcomp", "-XX:-TieredCompilation", "-XX:ReservedCodeCacheSize=4m", *only_ours)

    def test_each_frame_has_its_kind_only_on_request(self):
        compiled = ["-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,*.kindsOuter",
                    "-XX:CompileCommand=compileonly,*.kindsInner"]
        for inner, outer, options in [
            ("interpreted", "interpreted", ["-Xint"]),
            ("C1", "C1", [*compiled, "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=dontinline,*.kindsInner"]),
            ("inlined", "C2", [*compiled, "-XX:-TieredCompilation", "-XX:CompileCommand=inline,*.kindsInner"]),
        ]:
            with self.subTest(outer):
                self.check("kinds", f"-Dinner=={inner}", f"-Douter=={outer}", *options)

    @needs_jdk(21)
    def test_a_virtual_threads_frames_are_told_from_its_carriers(self):
        self.check("virtualThread")


class OnScriptedWalker(DoorTest):
    flags = ONLY_HOTSPOT
    library = SCRIPTED_DOOR

    def test_an_inexact_leaf_has_a_mark_and_a_stub_takes_no_methods_place(self):
        self.check("marksAndStubs", "-Xint")

    def test_the_carriers_depth_follows_a_cut(self):
        self.check("carrierOfCutStacks", "-Xint")

    def test_an_old_binding_loses_no_sample_and_is_reported(self):
        self.check("oldBinding", "-Xint")


class Opening(DoorTest):
    def test_bad_calls(self):
        self.check("badCalls")

    def test_at_launch(self):
        self.check("fromLaunch", agent("", DOOR))

    def test_it_falls_back_with_a_reason(self):
        self.check("fallingBack", "-Xcheck:jni", "-Xrs")


class SmallProfiler(JvmTest):
    def test_it_fits_on_a_page(self):
        text = (SOURCE / "agent-example/small/continuous_profiler.c").read_text()
        self.assertLessEqual(len(text.splitlines()), 80)
        self.assertNotRegex(text, "mid_(read|ticket|resolve)")

    def test_at_launch_beside_the_agent(self):
        result = self.workload("loaders", 600, agent("small.collapsed", SMALL), agent("file=other.txt,shared"))
        self.assert_all_right(result.verdicts)
        self.assertEqual((result.verdicts.lost_lines, result.verdicts.wrong_lines), (0, 0))

    def test_on_attach_it_appends_while_the_jvm_runs(self):
        file = self.directory / "small.collapsed"
        file.write_text("earlier 1\n")
        service = Service(self)
        self.assertFalse(service.attach("no/such/folder", SMALL))
        self.assertTrue(service.attach(str(file), SMALL))
        self.assertFalse(service.attach(str(file), SMALL))
        while "Generated" not in file.read_text():
            service.work()
        self.assertEqual(service.finish(), 0)
        self.assertTrue(file.read_text().startswith("earlier 1\n"))
        self.assert_all_right(service.verdicts("small.collapsed"))
        self.assertRegex(service.stderr, "No such file(.|\n)*another profiler has SIGPROF")

    def test_it_says_what_it_could_not_write_or_use(self):
        result = self.workload("loaders", 200, "-Xcheck:jni", agent("/dev/full", SMALL))
        self.assertRegex(result.outcome.stderr, "not whole(.|\n)*could not use the HotSpot layer")
