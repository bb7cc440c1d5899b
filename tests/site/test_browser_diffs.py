"""A lesson's two diff pages: where they start the reader, and how they fit a phone."""

import ast
import re

import pytest
from browser import code_of, lines_of, serious_findings, sideways, unfold
from playwright.sync_api import expect

from oneloop.course import find_lesson
from oneloop.diff import compare, count_changes, source, step_size

PHONE = {"width": 390, "height": 800}


def definitions_of(name, minimal=False):
    tree = ast.parse(source(find_lesson(name, minimal=minimal)))
    return {n.name: n for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}


def test_both_pages_offer_both_steps_with_their_sizes(page):
    page.goto("s03_permissions/diff/")
    sizes = [step_size(find_lesson("s03", minimal=minimal))[0] for minimal in (True, False)]
    steps = page.locator(".steps a")
    expect(steps).to_contain_text([f"{size:,} added" for size in sizes])
    expect(page.locator(".steps [aria-current] b")).to_have_text("code.py")
    steps.first.click()
    expect(page.locator(".steps [aria-current] b")).to_have_text("minimal.py")
    page.wait_for_selector(".unified")
    unfold(page)
    short = source(find_lesson("s03", minimal=True))
    assert code_of(page, ".diff .row:not(.removed)") == short.splitlines()


def test_a_unified_diff_shows_the_change_and_unfolds_to_both_files(page):
    page.goto("s02_tools/diff/")
    page.wait_for_selector(".unified:visible")
    hunks = compare(source(find_lesson("s01")), source(find_lesson("s02")))
    assert (len(code_of(page, ".added")), len(code_of(page, ".removed"))) == count_changes(hunks)
    assert len(code_of(page, ".diff .row:not(.removed)")) < len(lines_of("s02"))
    unfold(page)
    assert code_of(page, ".diff .row:not(.removed)") == lines_of("s02")
    assert code_of(page, ".diff .row:not(.added)") == lines_of("s01")


def test_side_by_side_has_a_file_on_each_side_and_survives_a_reload(page):
    page.goto("s02_tools/diff/")
    page.get_by_role("button", name="Side by side").click()
    page.reload()
    page.wait_for_selector(".split:visible")
    unfold(page)
    assert code_of(page, ".pair > :first-child") == lines_of("s01")
    assert code_of(page, ".pair > :last-child") == lines_of("s02")


@pytest.mark.parametrize(("path", "file"), [("diff", "code"), ("diff-minimal", "minimal")])
def test_a_hunk_links_to_its_place_in_the_whole_file(page, path, file):
    page.goto(f"s06_subagents/{path}/")
    hunk = page.locator(".unified .hunk:visible").last
    first = hunk.locator("+ .row code").text_content()
    hunk.get_by_role("link").click()
    expect(page).to_have_url(re.compile(rf"s06_subagents/{file}\.py/#L\d+"))
    assert page.locator(".row:target code").text_content() == first


def test_the_gate_is_the_first_plug_and_is_marked_in_the_diff(page):
    page.goto("s03_permissions/diff/")
    expect(page.locator("article h2").first).to_contain_text("The idea")
    expect(page.locator("#the-idea + p")).to_contain_text("gate")
    expect(page.locator(".plugs .plug").first).to_contain_text("gate.checks")
    page.get_by_role("button", name="Fold all").click()
    page.locator(".plugs a").first.click()
    expect(page.locator(".here.plug")).to_contain_text(re.compile(r"gate\.checks:plugs in"))
    expect(page.locator(".here")).to_be_in_viewport()


def test_the_largest_step_is_mapped_and_folded(page):
    page.goto("s17_full_agent/diff/")
    page.wait_for_selector(".unified:visible")
    old, new = definitions_of("s16"), definitions_of("s17")
    names = page.locator(".new-code [data-name] > a").all_text_contents()
    texts = page.locator(".new-code [data-name] > span").all_text_contents()
    docstrings = {name: ast.get_docstring(new[name]) for name in new.keys() - old.keys()}
    assert dict(zip(names, texts, strict=True)) == {
        name: text.partition("\n\n")[0] for name, text in docstrings.items()
    }
    assert set(page.locator(".hunk span").all_text_contents()) <= {*old, *new, "top level"}
    expect(page.locator(".sections [open] > summary b")).to_have_text(["The loop"])
    assert page.evaluate("document.documentElement.scrollHeight") < 8_000


def test_the_map_leads_into_a_folded_section_also_after_a_reload(page):
    page.goto("s03_permissions/diff/")
    page.wait_for_selector(".unified:visible")
    page.locator(".new-code summary", has_text="The gate").click()
    page.locator(".new-code").get_by_role("link", name="decide", exact=True).click()
    for _ in range(2):
        expect(page.locator(".here")).to_contain_text("def decide(")
        expect(page.locator(".here")).to_be_in_viewport()
        page.reload()


def test_a_function_stands_beside_its_twin_and_under_it_on_a_phone(page):
    page.goto("s08_compaction/diff/")
    twin = page.locator(".hunk", has_text="agent_loop").get_by_role("button")
    twin.click()
    sides = page.locator(".twins .listing")
    expect(sides).to_have_count(2)
    for side, minimal in zip(sides.all(), (True, False), strict=True):
        code = source(find_lesson("s08", minimal=minimal))
        loop = ast.get_source_segment(code, definitions_of("s08", minimal)["agent_loop"])
        assert code_of(side, ".row") == loop.splitlines()
    assert sides.first.bounding_box()["y"] == sides.last.bounding_box()["y"]
    page.set_viewport_size(PHONE)
    assert sides.first.bounding_box()["x"] == sides.last.bounding_box()["x"]
    assert serious_findings(page) == []
    twin.click()
    expect(sides).to_have_count(0)


@pytest.mark.parametrize(
    "path",
    [
        "s05_todos/diff/",
        "s05_todos/diff/?view=split",
        "compare/?from=s04&to=s05&view=split",
        "s02_tools/exercises/",
    ],
)
def test_on_a_phone_every_line_of_a_diff_is_whole_and_no_row_is_filler(page, path):
    page.set_viewport_size(PHONE)
    page.goto(path)
    page.wait_for_selector(".sections, .solution")
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    faults = """codes => codes.filter((code) => {
        const { left, right, width } = code.getBoundingClientRect();
        return left < 0 || right > innerWidth || width < 260 || code.scrollWidth > width + 1;
    }).map((code) => code.textContent)"""
    lines = page.locator(".row:not([data-banner]) code:visible")
    assert lines.count() > 50
    assert lines.evaluate_all(faults) == []
    expect(page.locator(".blank:visible")).to_have_count(0)
    assert sideways(page) <= 0
