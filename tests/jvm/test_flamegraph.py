"""The flame graph, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
import unittest

from harness import HANG_SECONDS, agent
from test_kinds import C2, COPY, INNER, OUTER, run_kinds
from test_loaders import LeakTest, by_serial
from test_output import ODD_FRAMES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --window-size=1200,800 --dump-dom""".split()
GREEN, PURPLE, YELLOW = "#b9dfc0", "#6b3fc9", "#ffd23f"
ORANGE, LIME, BLUE = "#f7c9a3", "#e0eba8", "#aedcec"
LOADED = {GREEN, ORANGE, LIME, BLUE}

# Appended to the page. It notes what is painted, and learns a box's name by pointing at it.
READER = r"""<script>
const seen = {}, element = id => document.getElementById(id), graph = element('graph');
const context = graph.getContext('2d');
let painted = [];
context.clearRect = () => painted = [];
context.fillRect = (x, y, width) => painted.push({x, y, width, colour: context.fillStyle});
context.fillText = label => painted.at(-1).label = label;
function point(type, box) {
  const {left, top} = graph.getBoundingClientRect();
  graph.dispatchEvent(new MouseEvent(type, {clientX: left + box.x + box.width / 2, clientY: top + box.y + 5}));
}
function look() {
  window.dispatchEvent(new Event('resize'));
  return painted.filter(box => box.width > 3).map(box => {
    point('mousemove', box);
    const details = element('details').textContent;
    return {...box, details, name: details.replace(/ \([^(]*\)$/, ''), row: box.y / 18,
            share: (box.width + 1) / graph.clientWidth};
  });
}
function type(text) {
  element('search').value = text;
  element('search').dispatchEvent(new Event('input'));
  return {boxes: look(), matched: element('matched').textContent};
}
function press(...keys) {
  keys.forEach(key => graph.dispatchEvent(new KeyboardEvent('keydown', {key})));
}
STEPS
document.body.textContent = JSON.stringify(seen);
</script>"""

USE_EVERYTHING = r"""
seen.first = look();
seen.total = element('total').textContent;
point('click', seen.first.find(box => box.name === 'odd/Lines.run'));
seen.zoomed = look();
element('reset').click();
seen.reset = look();
seen.searches = ['ODD/LINES.', 'odd.Lines.', '^odd/L[aeiou]nes\\.', 'odd/x</scr', '(['].map(type);
type('');
element('callers').click();
seen.callers = look();
seen.callersOfEnd = type('Answer.end').boxes;
point('mousemove', seen.callersOfEnd[0]);
press('ArrowDown', 'ArrowDown', 'Enter');
seen.byKeys = look();
seen.injected = document.querySelectorAll('img, b').length + ('ran' in window);
"""

MERGE = r"""
const state = () => ({nodes: nodeCount, total: totalOf[0], matched: type('Answer.burn').matched});
seen.exact = state();
element('numbers').click();
seen.numbers = state();
element('threads').click();
seen.both = state();
type('Generated');
element('callers').click();
seen.boxes = look();
['callers', 'numbers', 'threads'].forEach(id => element(id).click());
seen.again = state();
seen.stars = withStars([
  'a/Script1.run:7 [Loader#4]', 'a/Script22.run:7 [Loader#5]', 'a/Script3.run:8', 'a/Base64.encode',
  'h2/S_d41d8cd98f00b204e9800998ecf8427e.go', 'h2/S_0cc175b9c0f1b6a831c399e269772661.go',
  'A$$Lambda$7/0x00007f3c04001a00.get', 'A$$Lambda$81/0x00007f3c0400bc28.get',
  '[pool-1-thread-1 tid=70]', '[pool-1-thread-2 tid=71]']);
const inRoomOf = (text, name = 'shop/Shop.total:7 [Deployment#12]') => labelFor(name, pen.measureText(text).width + 1);
seen.labels = [...['Shop.total:7 #12', 'Shop.total:7', 'total:7'].map(text => inRoomOf(text)),
               inRoomOf('Item[]_[i]', 'shop.Item[]_[i] [Deployment#12]')];
"""


def row(boxes, number):
    return [box for box in boxes if box["row"] == number]


@unittest.skipUnless(CHROMIUM, "needs chromium")
class FlameGraph(LeakTest):
    def read_in_browser(self, steps):
        page = self.directory / "out.html"
        page.write_text(page.read_text().replace("</body>", READER.replace("STEPS", steps) + "</body>"))
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        profile = f"--user-data-dir={self.directory / 'browser'}"
        command = [CHROMIUM, *FLAGS, *sandbox, profile, page.as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS).stdout
        return json.loads(html.unescape(re.search(r"<body>(.*?)\s*</body>", dom, re.DOTALL)[1]))

    def test_zoom_search_callers_and_names_as_text(self):
        self.profile("interval=1ms,threads", "OddNames", file="out.html")
        seen = self.read_in_browser(USE_EVERYTHING)
        first, zoomed = ({box["name"]: box for box in seen[step]} for step in ["first", "zoomed"])

        self.assertLessEqual(ODD_FRAMES, set(first))
        self.assertEqual(seen["injected"], 0)
        self.assertRegex(seen["total"], r"^[1-9][\d,]* samples$")
        unloaded, live = first["odd/Lines.run"], first["workloads/Answer.burn"]
        self.assertEqual(unloaded["colour"], PURPLE)
        self.assertIn(live["colour"], LOADED)
        self.assertRegex(unloaded["details"], r"^odd/Lines.run \(\d+ samples, [\d.]+%, unloaded(; .*)?\)$")

        self.assertLess(unloaded["share"], 0.9)
        self.assertEqual(zoomed["odd/Lines.run"]["share"], 1)
        self.assertNotIn("odd/Long.run", zoomed)
        self.assertEqual(seen["reset"], seen["first"])

        found = [{box["name"] for box in search["boxes"] if box["colour"] == YELLOW} for search in seen["searches"]]
        lines, markup = ({name for name in first if name.startswith(start)} for start in ["odd/Lines.", "odd/x<"])
        self.assertEqual(found, [lines, lines, lines, markup, set()])
        matched = float(re.fullmatch(r"Matched: ([\d.]+)%", seen["searches"][0]["matched"])[1])
        self.assertAlmostEqual(matched, 100 * unloaded["share"], delta=0.3)

        burning = sum(box["share"] for box in seen["first"] if box["name"] == "workloads/Answer.burn")
        leaves = {box["name"]: box["share"] for box in row(seen["callers"], 1)}
        self.assertAlmostEqual(leaves["workloads/Answer.burn"], burning, delta=0.01)
        self.assertEqual([box["name"] for box in row(seen["callersOfEnd"], 1)], ["workloads/Answer.end"])
        self.assertEqual({box["name"] for box in row(seen["callersOfEnd"], 2)}, ODD_FRAMES)
        self.assertEqual([(box["name"], box["share"]) for box in row(seen["byKeys"], 2)],
                         [(row(seen["callersOfEnd"], 2)[0]["name"], 1)])

    def test_kinds_give_colours_and_shares_but_split_no_box_and_add_no_stub(self):
        run_kinds(self, "file=out.html,include=*Kinds.repeat", "mix", *C2, f"-XX:CompileCommand=exclude,{OUTER},(I)V")
        seen = self.read_in_browser("seen.callees = look(); element('numbers').click(); seen.merged = look();"
                                    "element('callers').click(); seen.callers = type('Kinds.outer').boxes;"
                                    "seen.names = names;")
        for view in ["callees", "merged", "callers"]:
            [outer] = [box for box in seen[view] if box["name"] == OUTER]
            shares = re.search(r"; ([\d.]+)% interpreted, ([\d.]+)% C2\)$", outer["details"]).groups()
            self.assertAlmostEqual(sum(map(float, shares)), 100, delta=0.11)
        colours = {box["name"]: box["colour"] for box in seen["callees"]}
        self.assertEqual([colours[name] for name in ["workloads/Kinds.repeat", COPY, INNER]], [ORANGE, GREEN, BLUE])
        self.assertEqual([name for name in seen["names"] if "_arraycopy" in name or "_[" in name], [])

    def refreshers(self, options):
        self.serve(f"file=out.html,interval=1ms,norm,include=*refreshPrices*,{options}")
        # A box's own width depends on the CPU time that its thread happened to get.
        steps = "seen.first = look().map(box => ({...box, narrowLabel: labelFor(box.name, 100)}));"
        return [box for box in self.read_in_browser(steps)["first"] if "refreshPrices" in box["name"]]

    def test_a_frame_is_coloured_by_its_own_id_not_by_its_name(self):
        boxes = self.refreshers("reclaim")
        self.assertEqual({box["name"] for box in boxes}, {"shop/Shop.refreshPrices"})
        self.assertEqual(sorted(box["colour"] == PURPLE for box in boxes), [False, True])

    def test_only_the_leaked_deployment_is_loaded_and_a_narrow_label_drops_its_package(self):
        boxes = {box["name"]: box for box in self.refreshers("loaders")}
        ordered = [boxes[name + "]"] for name in by_serial(name[:-1] for name in boxes)]
        self.assertEqual([box["colour"] == PURPLE for box in ordered], [False] + 8 * [True])
        self.assertEqual(ordered[0]["label"], ordered[0]["name"])
        self.assertRegex(ordered[1]["narrowLabel"], r"^refreshPr")

    def test_names_that_differ_only_in_numbers_merge_and_so_do_threads(self):
        self.workload("threads", 400, agent("file=out.html,interval=1ms,threads,loaders"))
        seen = self.read_in_browser(MERGE)
        self.assertEqual(seen["again"], seen["exact"])
        generated = r"workloads/Generated\*\.run \[Loader#\*\]"
        self.assertEqual(seen["stars"], [
            "a/Script*.run:7 [Loader#*]", "a/Script*.run:7 [Loader#*]", "a/Script3.run:8", "a/Base64.encode",
            *2 * ["h2/S_*.go"], *2 * ["A$$Lambda$*/*.get"], *2 * ["[pool-1-thread-* tid=*]"]])
        self.assertEqual(seen["labels"], ["Shop.total:7 #12", "Shop.total:7", "total:7", "Item[]_[i]"])
        self.assertLess(seen["both"]["nodes"], seen["numbers"]["nodes"])
        self.assertLess(seen["numbers"]["nodes"], seen["exact"]["nodes"])
        self.assertEqual({seen[step]["total"] for step in ["exact", "numbers", "both"]}, {seen["exact"]["total"]})
        self.assertEqual(seen["both"]["matched"], seen["exact"]["matched"])
        names = {box["name"] for box in seen["boxes"]}
        self.assertEqual([name for name in names if "tid=" in name], [])
        self.assertTrue([name for name in names if re.fullmatch(generated, name)], names)
