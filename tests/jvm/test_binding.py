"""libmethodid-jvmti's own calls. The checks are in programs/BindingChecks.java."""

from harness import BUILD, JAR, JvmTest, needs_unloading


class BindingTest(JvmTest):
    def check(self, name, *options):
        probe = str(BUILD / "tests/jvm/libprobe.so")
        outcome = self.java(*options, "workloads.BindingChecks", probe, name)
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

    def test_a_class_that_changed_before_the_connect_has_no_lines(self):
        self.check("redefinedBeforeConnecting", f"-javaagent:{JAR}")

    def test_nor_has_one_that_is_changing_at_the_connect(self):
        self.check("connectedDuringRetransformation", f"-javaagent:{JAR}")

    def test_no_symbols(self):
        self.check("noSymbols")

    def test_lazy_mode(self):
        self.check("lazy")

    def test_a_suspended_thread_stops_neither_loading_nor_disconnecting(self):
        self.check("suspendedThread")

    def test_a_class_that_cannot_be_tagged_is_counted_and_not_registered(self):
        self.check("failedTag")

    def test_bad_calls(self):
        self.check("badCalls")
