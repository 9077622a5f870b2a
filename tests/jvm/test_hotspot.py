"""libmethodid-hotspot's own calls, checked by programs/HotSpotChecks and HotSpotLoaderChecks."""

import os
import shutil
import unittest
from pathlib import Path
from unittest import mock

from harness import BUILD, JAR, JDK, JvmTest, needs_unloading


class HotSpotTest(JvmTest):
    checks = "HotSpotChecks"

    def check(self, name, *options):
        probe = str(BUILD / "tests/jvm/libhotspot-probe.so")
        outcome = self.java(*options, "workloads.HotSpotChecks", probe, self.checks, name)
        # Under -Xcheck:jni, JDK 8 warns of its own launcher.
        printed = outcome.stdout.partition("started\n")[2]
        self.assertEqual((outcome.status, printed), (0, "passed\n"), outcome.stderr)


class WithEachCollector(HotSpotTest):
    checks = "HotSpotLoaderChecks"

    @needs_unloading
    def test_identical_classes_of_two_loaders_unload_each_in_its_own_time(self):
        self.check("twins")

    @needs_unloading
    def test_a_hidden_class_unloads_alone(self):
        self.check("hiddenClassUnloadsAlone")

    @needs_unloading
    def test_methods_that_share_an_address_in_turn_get_their_own_ids(self):
        self.check("addressesReused")

    @needs_unloading
    def test_so_do_identical_ones_when_the_jvm_reports_unloads_late(self):
        self.check("addressesReusedBeforeObjectFree")

    def test_connecting_and_disconnecting_while_classes_come_and_go_and_threads_sample(self):
        self.check("reconnect")

    @needs_unloading
    def test_so_do_the_versions_of_a_long_method(self):
        self.checks = "HotSpotChecks"
        self.check("versionsOfALongMethod", f"-javaagent:{JAR}")


class Loaders(HotSpotTest):
    checks = "HotSpotLoaderChecks"

    def test_threads_that_race_for_a_loader_register_it_once_and_wait_for_nothing(self):
        self.check("racingForALoader")

    def test_a_class_that_runs_before_its_load_event_has_its_loader(self):
        self.check("runBeforeItsClassLoadEvent")

    def test_so_has_a_hidden_class_that_loads_as_the_connect_ends(self):
        self.check("hiddenClassAtTheEndOfTheScan")

    def test_a_loader_that_cannot_be_tagged_is_counted_and_its_methods_have_names(self):
        self.check("failedTag")


class Symbols(HotSpotTest):
    def test_old_new_hidden_and_native_methods_are_as_jvmti_says(self):
        self.check("symbols")

    @unittest.skipIf(JDK.version > 25, "a jmethodID does not lead to its Method")
    def test_so_is_each_method_of_each_loaded_class(self):
        self.check("allLoadedMethods")

    def test_the_longest_names(self):
        self.check("longestNames")

    def test_a_class_that_is_named_like_a_hidden_one_keeps_its_name(self):
        self.check("namedLikeAHiddenClass")

    def test_no_lines_without_the_flag(self):
        self.check("noLines")


class Sampling(HotSpotTest):
    def test_a_stack_of_2048_new_methods_gets_all_its_ids(self):
        self.check("deepStackOfNewMethods")

    def test_a_cut_at_each_capacity(self):
        self.check("cutAtCapacity")

    def test_threads_without_java(self):
        self.check("nativeThreads")

    def test_a_first_sight_takes_no_more_stack_than_the_header_says(self):
        self.check("stackUse")

    def test_capture_with_a_stride_and_in_place(self):
        self.check("strides")

    def test_capture_of_garbage(self):
        self.check("garbageWords")

    def test_the_guard_is_there_with_null_options_and_under_a_full_signal_mask(self):
        self.check("nullOptions")

    def test_a_hosts_own_fault_handler(self):
        self.check("hostsFaultHandler")


class Connecting(HotSpotTest):
    def test_each_refusal_has_a_reason_and_leaves_the_registry_to_the_other_binding(self):
        self.check("refusals")

    def test_a_disconnect_waits_for_sections_and_can_be_repeated(self):
        self.check("disconnectAfterTimeout")

    def test_bad_calls(self):
        self.check("badCalls")

    def test_a_connect_turns_debug_non_safepoints_on_unless_the_user_has_set_it(self):
        unlock = "-XX:+UnlockDiagnosticVMOptions"
        self.check("preciseJit", unlock, "-Dexpected=true")
        self.check("preciseJit", unlock, "-XX:-DebugNonSafepoints", "-Dexpected=false")

    def test_checked_jni_is_refused_without_libjsig(self):
        self.check("refusedUnderCheckedJni", "-Xcheck:jni")

    def test_checked_jni_gives_no_warning_with_libjsig(self):
        home = Path(shutil.which(JDK.tool("java"))).resolve().parents[1]
        with mock.patch.dict(os.environ, LD_PRELOAD=str(next(home.rglob("libjsig.so")))):
            self.check("lifeUnderCheckedJni", "-Xcheck:jni")
