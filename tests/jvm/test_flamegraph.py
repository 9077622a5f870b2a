"""The flame graph, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
import unittest

from harness import HANG_SECONDS, JvmTest, needs_unloading
from test_output import ODD_FRAMES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --window-size=1200,800 --dump-dom""".split()

# Appended to the page: uses it as a reader would, and notes what it shows after each step.
READER = """<script>
const seen = {}, element = id => document.getElementById(id);
const boxes = () => [...document.querySelectorAll('#graph button')];
const look = () => boxes().map(box => ({
  name: box.textContent, classes: [...box.classList], colour: getComputedStyle(box).backgroundColor,
  share: box.offsetWidth / element('graph').offsetWidth}));
const find = name => boxes().find(box => box.textContent === name);

seen.first = look();
seen.total = element('total').textContent;
boxes().forEach(box => box.dispatchEvent(new MouseEvent('mouseover', {bubbles: true})));
find('odd/Lines.run').dispatchEvent(new MouseEvent('mouseover', {bubbles: true}));
seen.details = element('details').textContent;
find('odd/Lines.run').click();
seen.zoomed = look();
element('reset').click();
seen.reset = look();
element('search').value = 'ODD/LINES.';
element('search').dispatchEvent(new Event('input'));
seen.searched = look();
seen.matched = element('matched').textContent;
seen.injected = document.querySelectorAll('img, b').length + ('ran' in window);
document.body.textContent = JSON.stringify(seen);
</script>"""


@unittest.skipUnless(CHROMIUM, "needs chromium")
class FlameGraph(JvmTest):
    def read_in_browser(self, page):
        page.write_text(page.read_text().replace("</body>", READER + "</body>"))
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        profile = f"--user-data-dir={self.directory / 'browser'}"
        command = [CHROMIUM, *FLAGS, *sandbox, profile, page.as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS).stdout
        return json.loads(html.unescape(re.search(r"<body>(.*?)\s*</body>", dom, re.DOTALL)[1]))

    @needs_unloading
    def test_zoom_search_colours_and_names_as_text(self):
        self.profile("interval=1ms,threads", "OddNames", file="out.html")
        seen = self.read_in_browser(self.directory / "out.html")
        first, zoomed = ({box["name"]: box for box in seen[step]} for step in ["first", "zoomed"])

        self.assertLessEqual(ODD_FRAMES, set(first))
        self.assertEqual(seen["injected"], 0)
        self.assertRegex(seen["total"], r"^[1-9][\d,]* samples$")

        unloaded, live = first["odd/Lines.run"], first["workloads/Answer.burn"]
        self.assertEqual((unloaded["classes"], live["classes"]), (["unloaded"], ["live"]))
        self.assertNotEqual(unloaded["colour"], live["colour"])
        self.assertRegex(seen["details"], r"^odd/Lines.run \(\d+ samples, [\d.]+%, unloaded\)$")

        self.assertLess(unloaded["share"], 0.9)
        self.assertEqual(zoomed["odd/Lines.run"]["share"], 1)
        self.assertNotIn("odd/Long.run", zoomed)
        self.assertEqual(seen["reset"], seen["first"])

        matches = {box["name"] for box in seen["searched"] if "match" in box["classes"]}
        self.assertEqual(matches, {name for name in first if name.startswith("odd/Lines.")})
        matched = float(re.fullmatch(r"Matched: ([\d.]+)%", seen["matched"])[1])
        self.assertAlmostEqual(matched, 100 * unloaded["share"], delta=0.3)
