"""What the files and the summary say."""

import os
import re

from harness import JvmTest, agent, needs_jdk, summary

ODD_FRAMES = {
    'odd/x</script><img src=x onerror="ran=1"><!--\\.a space 12',
    "odd/Lines.one␊two␍three␀four",
    "odd/Café.smile😀 half\ufffd",
    "odd/Long." + "m" * 65535,
}


class Collapsed(JvmTest):
    def test_odd_names_stay_whole_frames_of_valid_text(self):
        self.profile("interval=1ms,threads", "OddNames")
        for line in (self.directory / "out.collapsed").read_bytes().decode().splitlines():
            self.assertRegex(line, r"^\[([^;]* tid=\d+|JVM|between_ticks)\](;[^;]+)* \d+$")
        self.assertLessEqual(ODD_FRAMES, self.frames())
        roots = {frames[0] for frames, _ in self.stacks() if ODD_FRAMES & set(frames)}
        self.assertRegex(" ".join(roots), r"^\[semi\|colon␊<b>😀 tid=\d+\]$")

    def lambda_frames(self, options, *arguments):
        self.profile(f"interval=1ms,{options}", "Lambdas", *arguments)
        stacks = [frames for frames, _ in self.stacks() if frames[-1] == "workloads/Answer.burn"]
        return {frame for frames in stacks for frame in frames if "$$Lambda" in frame}

    def test_norm_makes_the_lambdas_of_two_runs_equal(self):
        plain = " ".join(self.lambda_frames(""))
        self.assertRegex(plain, r"^workloads/Lambdas\$\$Lambda[$.]\d.*run$")
        self.assertEqual(self.lambda_frames("norm"), {"workloads/Lambdas$$Lambda.run"})
        self.assertEqual(self.lambda_frames("norm", "others"), {"workloads/Lambdas$$Lambda.run"})

    def test_signatures_and_lines(self):
        self.profile("interval=1ms,sig,lines", "Lambdas")
        self.assertIn("workloads/Lambdas.main([Ljava/lang/String|)V:9", self.frames())

    def test_equal_stacks_are_merged_and_every_sample_is_accounted_for(self):
        options = agent("file=out.collapsed,interval=1ms")
        stderr = self.workload("same-name", 500, options).outcome.stderr
        stacks = self.stacks()
        self.assertEqual(len({tuple(frames) for frames, _ in stacks}), len(stacks))
        self.assert_every_sample_is_written(stderr)

    def test_samples_past_the_memory_limit_are_counted(self):
        result = self.workload("loaders", 500, agent("file=out.collapsed,interval=1ms,memlimit=4k"))
        self.assertGreater(summary(result.outcome.stderr, r"\d+ samples lost")["no_memory"], 0)
        self.assertEqual((result.verdicts.wrong, result.verdicts.lost), (0, 0))

    def test_the_rate_is_the_one_achieved(self):
        stderr = self.profile("interval=100us", "Lambdas").stderr
        line = r"in ([\d.]+) s .* from (\d+) stacks: (\d+) a second, of 10000"
        seconds, stacks, rate = map(float, re.search(line, stderr).groups())
        self.assertAlmostEqual(stacks / rate, seconds, delta=0.06)
        self.assertLess(rate, 2000)  # no kernel ticks that often

    def test_an_existing_file_is_replaced_through_its_link_with_its_permissions(self):
        target = self.directory / "target"
        target.write_text("old 1\n")
        target.chmod(0o640)
        (self.directory / "out.collapsed").symlink_to("target")
        self.profile("interval=1ms", "Lambdas")
        self.assertIn("workloads/Answer.burn", self.frames("target"))
        self.assertEqual(target.stat().st_mode & 0o777, 0o640)
        self.assertEqual(sorted(os.listdir(self.directory)), ["out.collapsed", "target"])

    @needs_jdk(11)
    def test_allocations_are_weighted_by_bytes(self):
        self.profile("alloc=64k", "Allocations")
        weights = {tuple(frames[1:]): weight for frames, weight in self.stacks()}
        small = weights["workloads/Allocations.small", "byte[]_[i]"]
        large = weights["workloads/Allocations.large", "long[]_[i]"]
        self.assertAlmostEqual(small / 300e6, 1, delta=0.25)
        self.assertAlmostEqual(large / 100e6, 1, delta=0.25)
