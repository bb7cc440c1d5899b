"""The pages that span the course, in both chains, and copying from a listing."""

import re

import pytest
from browser import code_of, lines_of, unfold
from playwright.sync_api import expect

from oneloop.course import ROOT, find_lesson
from oneloop.diff import source


def short_lines(name):
    return source(find_lesson(name, minimal=True)).splitlines()


def choose_minimal(page):
    page.get_by_role("button", name="minimal.py", exact=True).click()
    expect(page).to_have_url(re.compile("file=minimal"))
    page.reload()


def clipboard(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    return lambda: page.evaluate("navigator.clipboard.readText()")


def test_compare_keeps_the_short_chain_in_the_address(page):
    page.goto("compare/?from=s03&to=s01")
    choose_minimal(page)
    page.wait_for_selector(".unified")
    unfold(page)
    assert code_of(page, ".row:not(.added)") == short_lines("s03")
    assert code_of(page, ".row:not(.removed)") == short_lines("s01")
    page.go_back()
    expect(page.locator(".hunk a").first).to_have_attribute("href", re.compile(r"/code\.py/"))
    unfold(page)
    assert code_of(page, ".row:not(.added)") == lines_of("s03")


def test_the_slider_has_a_loop_for_every_lesson_of_the_short_chain(page):
    page.goto("loop/?lesson=s08")
    frame = page.locator(".frame:visible")
    expect(frame).to_contain_text("code.py")
    choose_minimal(page)
    expect(frame).to_contain_text(re.compile(r"s08: .*minimal\.py"))
    assert set(code_of(frame, ".row")) < set(short_lines("s08"))
    page.get_by_role("slider").press("Home")
    expect(frame.locator(".row").first).to_contain_text("while True:")


def test_who_added_keeps_the_short_chain_in_the_address(page):
    page.goto("who-added/")
    choose_minimal(page)
    shown = page.locator("[data-chain]:visible")
    expect(shown).to_have_attribute("data-chain", "minimal")
    assert code_of(shown, ".row") == short_lines("s17")
    shown.locator(".row", has_text="def task(").locator(".author").click()
    expect(page).to_have_url(re.compile(r"s06_subagents/minimal\.py/#L"))
    expect(page.locator(".row:target")).to_contain_text("def task(")


@pytest.mark.parametrize(
    ("line", "introduced", "changed"),
    [
        ("def task(", "s06", "s17"),
        ("def agent_loop(", "s01", "s02"),
        ("return input().strip()", "s03", "s17"),  # only indented again
    ],
)
def test_a_line_leads_to_where_it_was_introduced_and_changed(page, line, introduced, changed):
    page.goto(f"who-added/?lesson={changed}")
    expect(page.locator("[data-chain=code] .row[hidden]").first).to_be_attached()
    number = next(n for n, text in enumerate(lines_of("s17"), start=1) if line in text)
    links = page.locator(f"#L{number}:visible a")
    expect(links).to_have_text([introduced, changed])
    addresses = links.evaluate_all("links => links.map(link => link.href)")
    for lesson, address in zip((introduced, changed), addresses, strict=True):
        found = re.search(rf"/{lesson}_\w+/code\.py/#L(\d+)$", address)
        assert line in lines_of(lesson)[int(found[1]) - 1]
    links.first.click()
    expect(page.locator(".row:target")).to_contain_text(line)


@pytest.mark.parametrize("address", ["#L3000", "?file=minimal#minimal-L500"])
def test_an_address_of_who_added_goes_to_its_line(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"who-added/{address}")
    expect(page.locator(".row:target")).to_be_in_viewport()


@pytest.mark.parametrize("file", ["s02_tools/code.py", "s16_mcp/units_server.py"])
def test_the_button_copies_exactly_the_file(page, file):
    pasted = clipboard(page)
    page.goto(f"{file}/")
    page.get_by_role("button", name=f"Copy {file.partition('/')[2]}").click()
    expect(page.locator(".controls [role=status]")).to_have_text("Copied.")
    assert pasted() == (ROOT / file).read_text()


def test_without_a_clipboard_the_button_selects_the_file(page):
    page.add_init_script("delete Navigator.prototype.clipboard")
    page.goto("s01_agent_loop/minimal.py/")
    page.get_by_role("button", name="Copy minimal.py").click()
    expect(page.locator(".controls [role=status]")).to_contain_text("selected")
    assert page.evaluate("String(getSelection())").splitlines() == short_lines("s01")


def test_lines_selected_by_hand_keep_their_blank_lines_and_lose_their_numbers(page):
    pasted = clipboard(page)
    page.goto("s01_agent_loop/minimal.py/")
    page.locator("#L3 code").click(position={"x": 1, "y": 5})
    page.locator("#L13 code").click(modifiers=["Shift"], position={"x": 600, "y": 5})
    page.keyboard.press("ControlOrMeta+c")
    assert pasted() == "\n".join(short_lines("s01")[2:13])
