"""libmethodid-jvmti's own calls, checked by programs/BindingChecks.java and LineChecks.java."""

from harness import BUILD, JAR, JvmTest, needs_unloading


class BindingTest(JvmTest):
    checks = "BindingChecks"

    def check(self, name, *options):
        probe = str(BUILD / "tests/jvm/libprobe.so")
        outcome = self.java(*options, "workloads.BindingChecks", probe, self.checks, name)
        self.assertEqual((outcome.status, outcome.stdout), (0, "passed\n"), outcome.stderr)


class WithEachCollector(BindingTest):
    @needs_unloading
    def test_unloading_leaves_the_hosts_tags_and_callbacks_alone(self):
        self.check("unloadBesideHostTags")

    def test_connecting_and_disconnecting_while_classes_come_and_go(self):
        self.check("reconnect")


class Calls(BindingTest):
    def test_symbols_of_old_and_new_classes(self):
        self.check("symbols")

    def test_no_symbols(self):
        self.check("noSymbols")

    def test_lazy_mode(self):
        self.check("lazy")

    def test_a_suspended_thread_stops_neither_loading_nor_disconnecting(self):
        self.check("suspendedThread")

    def test_threads_that_race_for_a_loader_register_it_once(self):
        self.check("racingForALoader")

    def test_a_class_that_cannot_be_tagged_is_counted_and_not_registered(self):
        self.check("failedTag")

    def test_bad_calls(self):
        self.check("badCalls")


class Lines(BindingTest):
    checks = "LineChecks"

    def check(self, name):
        super().check(name, f"-javaagent:{JAR}")

    def test_a_class_that_changed_before_the_connect_has_no_lines(self):
        self.check("redefinedBeforeConnecting")

    def test_nor_has_one_that_is_changing_at_the_connect_but_later_classes_have(self):
        self.check("connectedDuringRetransformation")

    def test_the_connect_waits_for_a_change_under_a_deep_stack(self):
        self.check("connectedBesideRetransformation")

    def test_a_native_agents_change_at_the_connect_is_seen_once_complete(self):
        self.check("connectedDuringNativeRetransformation")

    def test_a_deep_stack_at_the_connect_costs_no_lines(self):
        self.check("deepStack")

    def test_a_long_gc_pause_costs_no_lines(self):
        self.check("longPause")

    def test_classes_under_a_superclass_that_changed_before_the_connect_are_counted(self):
        self.check("objectChangedBeforeConnecting")

    def test_a_superclass_that_changes_after_the_connect_costs_no_lines(self):
        self.check("objectChangedAfterConnecting")

    def test_a_lack_of_memory_costs_only_the_lines_of_the_class_at_hand(self):
        self.check("noMemory")
