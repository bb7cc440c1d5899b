"""The built site, as a reader uses it. `make test-browser` builds it and runs these."""

import json
import re
import shutil

import pytest
from browser import HOSTILE, code_of, lines_of, sideways, unfold
from playwright.sync_api import expect

from oneloop.course import find_lesson, lessons
from oneloop.diff import compare, count_changes, source
from oneloop.site.recordings import recording_of
from oneloop.site.trace import trace_of


def test_a_unified_diff_shows_the_change_and_unfolds_to_both_files(page):
    page.goto("s02_tools/diff/")
    page.wait_for_selector(".unified")
    hunks = compare(source(find_lesson("s01")), source(find_lesson("s02")))
    assert page.locator(".hunk span").all_text_contents() == [hunk.title for hunk in hunks]
    assert (len(code_of(page, ".added")), len(code_of(page, ".removed"))) == count_changes(hunks)
    assert len(code_of(page, ".row:not(.removed)")) < len(lines_of("s02"))
    unfold(page)
    assert code_of(page, ".row:not(.removed)") == lines_of("s02")
    assert code_of(page, ".row:not(.added)") == lines_of("s01")


def test_side_by_side_has_a_file_on_each_side_and_survives_a_reload(page):
    page.goto("s02_tools/diff/")
    page.get_by_role("button", name="Side by side").click()
    page.reload()
    page.wait_for_selector(".split")
    unfold(page)
    assert code_of(page, ".pair > :first-child") == lines_of("s01")
    assert code_of(page, ".pair > :last-child") == lines_of("s02")


def test_only_the_changed_words_are_marked(page):
    old, new = '<span class="k">return</span> run(a, 1)', '<span class="k">return</span> go(a, 1)'
    page.route("**/s01.json", lambda route: route.fulfill(json={"lines": [old]}))
    page.route("**/s02.json", lambda route: route.fulfill(json={"lines": [new]}))
    hunk = {"title": "f", "old": 1, "new": 1, "signs": "-+"}
    page.route("**/s01-s02.json", lambda route: route.fulfill(json=[hunk]))
    page.goto("compare/?from=s01&to=s02")
    expect(page.locator(".row mark")).to_have_text(["run", "go"])


def test_a_hunk_links_to_its_place_in_the_whole_file(page):
    page.goto("s06_subagents/diff/")
    hunk = page.locator(".unified .hunk").last
    first = hunk.locator("+ .row code").text_content()
    hunk.get_by_role("link").click()
    expect(page).to_have_url(re.compile(r"s06_subagents/code\.py/#L\d+"))
    assert page.locator(".row:target code").text_content() == first


def test_compare_takes_any_two_lessons_and_keeps_them_in_the_address(page):
    page.goto("compare/?from=1&to=S02")
    page.locator("[name=to]").select_option("s03")
    page.get_by_role("button", name="Swap").click()
    expect(page).to_have_url(re.compile(r"\?from=s03&to=s01$"))
    page.reload()
    expect(page.locator(".totals")).to_contain_text("s03 to s01")
    unfold(page)
    assert code_of(page, ".row:not(.added)") == lines_of("s03")
    assert code_of(page, ".row:not(.removed)") == lines_of("s01")
    page.go_back()
    expect(page.locator(".totals")).to_contain_text("s01 to s03")


def test_compare_explains_an_unknown_lesson_and_two_that_are_the_same(page):
    page.goto("compare/?from=<b>x&to=s01")
    expect(page.locator(".notice")).to_have_text('There is no lesson "<b>x", so this shows s01.')
    expect(page.locator(".totals")).to_have_text("No difference.")


def test_the_player_steps_by_button_key_and_lane(page):
    page.goto("s06_subagents/")
    expect(page.locator(".lane")).to_have_text(["lead", "helper"])
    expect(page.locator("article")).to_contain_text("The model is scripted")
    expect(page.locator(".reply")).to_contain_text("call task")
    expect(page.locator(".results")).to_contain_text("batch 217")
    position = page.locator(".position")
    page.get_by_role("button", name="Next", exact=True).click()
    expect(position).to_have_text("Round trip 2 of 6, helper")
    for key, number in [("ArrowRight", 3), ("End", 6), ("ArrowRight", 6), ("ArrowLeft", 5)]:
        page.keyboard.press(key)
        expect(position).to_contain_text(f"Round trip {number} of")
    page.get_by_role("button", name="Round trip 6, lead").click()
    new = page.locator(".sent > .block .label b")
    expect(new).to_have_text(["thinking", "call task", "result"])


def test_the_player_shows_exactly_what_was_sent(page):
    last = recording_of(find_lesson("s06"))["events"][-2]
    page.goto("s06_subagents/")
    page.locator(".lanes button").last.click()
    page.get_by_text("The whole request as JSON").click()
    shown = json.loads(page.locator(".raw .text").text_content())
    recorded = json.loads(page.request.get("data/s06-trace.json").text())
    assert shown == last["request"]
    expect(page.locator(".keys")).to_contain_text(f"{recorded['steps'][-1]['cached']:,} cached")


def test_the_player_shows_a_summary_and_what_it_replaced(page):
    page.goto("s08_compaction/")
    page.get_by_role("button", name=re.compile(", summary,")).first.click()
    page.keyboard.press("ArrowRight")
    page.locator(".lost summary").click()
    expect(page.locator(".lost .block").first).to_be_visible()


def test_every_step_of_every_lesson_plays(page):
    page.goto("s01_agent_loop/")
    script = """async (lesson) => {
        const { startPlayer } = await import("../assets/trace.js");
        const box = document.createElement("div");
        box.dataset.lesson = lesson;
        await startPlayer(box);
        return [...box.querySelectorAll(".lanes button")].map((marker) => {
            marker.click();
            return box.querySelector(".position").textContent;
        });
    }"""
    for lesson in lessons():
        assert f'data-lesson="{lesson.id}"' in page.request.get(f"{lesson.folder.name}/").text()
        seen = page.evaluate(script, lesson.id)
        assert seen[-1].startswith(f"Round trip {len(seen)} of {len(seen)}")


def test_hostile_text_in_a_trace_stays_text(page, tmp_path):
    (tmp_path / "s01_loop").mkdir()
    shutil.copy(find_lesson("s01").code, tmp_path / "s01_loop")
    call = {"bash": {"command": "cat page.html"}}
    demo = {
        "task": HOSTILE,
        "files": {"page.html": f"{HOSTILE}\x1b[2J{'x' * 3000}"},
        "turns": [{"say": HOSTILE, "note": HOSTILE, "calls": [call]}, {"say": "Done."}],
    }
    (tmp_path / "s01_loop/demo.yaml").write_text(json.dumps(demo))
    trace = trace_of(recording_of(find_lesson("s01", tmp_path)))
    page.route("**/s01-trace.json", lambda route: route.fulfill(json=trace))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("s01_agent_loop/")
    for part in (".command", ".aside", ".sent", ".reply", ".results"):
        expect(page.locator(part)).to_contain_text(HOSTILE)
    expect(page.locator(".results")).to_contain_text("\\u001b[2J")
    expect(page.locator(".player :is(img, script)")).to_have_count(0)
    assert page.evaluate("window.ran") is None
    assert sideways(page) <= 0


def test_a_line_leads_to_the_lesson_that_added_it(page):
    page.goto("who-added/")
    page.locator(".legend [value=s05]").click()
    expect(page.locator("#L1")).to_be_hidden()
    page.locator(".row[data-by=s05]", has_text="def todo_write").locator("a").click()
    expect(page.locator("h1")).to_contain_text("s05")


def test_the_slider_moves_through_the_loops(page):
    page.goto("loop/")
    frame = page.locator(".frame:visible")
    expect(frame).to_contain_text("s01:")
    expect(frame).not_to_contain_text("prepare_context")
    page.get_by_role("slider").press("End")
    expect(frame).to_contain_text("prepare_context")
    expect(page).to_have_url(re.compile("lesson=s17"))


def test_the_map_copy_button_and_footer_work(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("")
    page.locator(".highlight", has_text="make demo").get_by_title("Copy to clipboard").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("make demo")
    expect(page.locator(".map .step")).to_have_count(len(lessons()))
    page.locator(".step", has_text="s02").click()
    page.locator(".md-footer__link--next").click()
    expect(page.locator("h1")).to_contain_text("What s02 adds")
    page.locator(".md-footer__link--prev").click()
    expect(page.locator("h1")).to_contain_text("s02: Tools")


def test_a_solution_is_folded_until_it_is_asked_for(page):
    page.goto("s02_tools/")
    page.get_by_role("link", name="The exercises in full").click()
    solution = page.locator("details.solution").nth(1)
    expect(solution.locator(".listing")).to_be_hidden()
    solution.locator("summary").click()
    expect(solution.locator(".added, .removed").first).to_be_visible()
    expect(page.locator("details.solution").first.locator("mark").first).to_be_attached()
