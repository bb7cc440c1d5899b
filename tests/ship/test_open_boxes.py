"""Whatever looks like an open box is work, or an error that names its line."""

import pytest
from test_ship import TICK, Project, replace

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as project:
        yield project


def test_a_plan_with_unusual_boxes_is_not_done_until_they_are_ticked(project):
    project.write("PLAN.md", "- [x] a\n1.1 [ ] b\n- [>] d\n")
    assert "Every box is ticked" not in project.ship("true", status=1)
    assert project.state["open"] == ["b", "d"]
    project.ship(f"{TICK}; {replace('[>]', '[x]')}")
    assert project.outcome == ("done", 1)


@pytest.mark.parametrize(
    "line",
    [
        "1.2.3. [ ] b",
        "  2.10) [-] b",
        "> > 1.1 [~] b",
        "1.1\u00a0[\u00a0]\u00a0b",
        "<!-- later --> - [ ] b",
        "- [?] b",
        "- [*] b",
        "- [_] b",
        "- [ ! ] b",
        "- [\u26a0\ufe0f] b",
        "\x1b[32m- [ ] b\x1b[0m",
        "- \x1b[1;31m[]\x1b[m b",
        "\ufeff- [ ] b",
        "\u200e- [\u2060] b",
    ],
    ids=ascii,
)
def test_a_box_after_a_bullet_or_a_number_is_work(project, line):
    project.write("PLAN.md", f"- [x] a\n{line}\n")
    project.call("start", "PLAN.md")
    assert project.state["open"] == ["b"]


@pytest.mark.parametrize(
    "line",
    [
        "[] b",
        "> [-] b",
        "## [ ] b",
        "## [?] b",
        "## Phase 2 [~]",
        "| b | [ ] |",
        "| b | [] |",
        "b|[>]|c",
        "a. [ ] b",
        "(iv) [] b",
        "Step 2: [?] b",
        "- b [ ]",
        "- b [\u00a0]",
        "- b [&nbsp;]",
        "- _[-]_ b",
        "- \\[\\] b",
        "- [o] b",
        "- [...] b",
        "- [ ][P1] b",
        "- [ ](optional) b",
        "- [x] b [ ] c",
        "- \u2b1c b",
        "- \uff3b\u3000\uff3d b",
        "\x1b[1m## [] b\x1b[0m",
        "<li>[ ] b</li>",
        '<input type="checkbox"> b',
        "- <!-- later --> [ ] b",
    ],
    ids=ascii,
)
def test_a_box_anywhere_else_is_named_and_no_agent_starts(project, line):
    project.write("PLAN.md", f"- [x] a\n```\n[ ] example\n```\n{line}\n")
    output = project.ship("touch ran", status=1)
    assert "PLAN.md" in output and "line 5" in output and "line 3" not in output
    assert "\x1b" not in output and not (project.workspace / "ran").exists()


def test_all_such_lines_are_named_at_once(project):
    project.write("PLAN.md", "- [x] a\n<!-- [ ] example\n--> [ ] b\n\n| c | [ ] |\n")
    output = project.call("start", "PLAN.md", status=1)
    assert "line 3" in output and "line 5" in output and "line 2" not in output


NO_BOXES = """\
---
tags: []
---
- [a](url) and [b][ref], [-](url), ![ ](a.png), [![](a.png)](url)
- [b][ref]
- [1] A note[^1], a [WIP] tag and a [[page]]
> [!NOTE]
> It returns [] for `[ ]`, as x = [] and int[] do, or a[i], b[-1] and [a-z] [...] and so on.
- `[ ]` means open <!-- and so does [ ] -->
| done | [x] | <input type="checkbox" checked> |
\x1b[2m```\x1b[0m
1.1 [ ] An example
\x1b[2m```\x1b[0m
1.1 [x] Return [] from the [+] and [-] buttons

[a]: url
[ref]: url
"""


def test_links_code_and_brackets_in_a_sentence_are_no_boxes(project):
    project.write("PLAN.md", NO_BOXES)
    assert "Every box is ticked" in project.ship("true")
    assert project.state["required"] == ["Return [] from the [+] and [-] buttons"]


def test_an_agent_cannot_finish_by_leaving_work_in_a_table(project):
    project.write("PLAN.md", "- [ ] a\n")
    project.ship(f"{TICK}; echo '| b | [ ] |' >> PLAN.md", status=1)
    assert project.outcome == ("halted", 1) and "line 2" in project.state["reason"]


def test_the_guard_objects_to_an_unusual_box(project):
    project.call("start", "PLAN.md")
    project.write("PLAN.md", "- [x] One\n- [x] Two\n- [x] Three\n  3.1 [>] Four\n")
    assert "- Four" in project.call("guard", status=2)
