"""What a command prints counts as read if it is a whole file."""

import pytest
from gate import bash, write


def test_a_file_that_cat_showed_whole_can_be_replaced_in_the_next_reply(agent):
    for name in "abcde":
        agent.write(f"{name}.txt", f"{name} one\n{name} two\n")
    shown = bash("cat [ab].txt; cat c.txt | head -1; cat d.txt; echo mine >> d.txt")
    writes = [write(f"{name}.txt") for name in "abcd"]
    run = agent.run(shown, *writes, bash("cat e.txt") + write("e.txt"))
    assert run.errors == [False, False, False, True, True, False, True]


@pytest.mark.parametrize("printer", ["head -3", "tail -n 3", "sed -n 1,3p", "cat -n", "nl -ba"])
def test_so_can_one_that_another_program_showed_whole(agent, printer):
    agent.write("short.txt", "one\r\n\r\nthree\r\n")
    agent.write("long.txt", "a\nb\nc\nd\n")
    shown = bash(f"{printer} short.txt; {printer} long.txt | head -3")
    assert agent.run(shown, write("short.txt"), write("long.txt")).errors == [False, False, True]


@pytest.mark.parametrize(
    "command",
    ["sed s/two/2/ a.txt", "cat -n a.txt | sed 2d", "head -c 12 a.txt", "tail a.txt >/dev/null"],
)
def test_a_file_that_was_shown_changed_or_in_part_is_not_replaced(agent, command):
    path = agent.write("a.txt", "one\ntwo\nthree\n")
    assert agent.run(bash(command), write("a.txt")).errors == [False, True]
    assert path.read_text() == "one\ntwo\nthree\n"


def test_a_change_after_the_cat_is_not_lost(agent):
    path = agent.write("a.txt", "one\ntwo\n")

    def shorten_then_write(request):
        path.write_text("one\n")
        return write("a.txt")

    assert agent.run(bash("cat a.txt"), shorten_then_write).errors == [False, True]


def test_a_cat_counts_from_the_folder_in_which_its_command_began(agent):
    agent.write("app/app/__init__.py", "")
    for name in "ab":
        agent.write(f"app/{name}.txt", f"{name} one\n")
    down, up = bash("cd app && cat a.txt"), bash("cat b.txt; cd ..")
    assert not any(agent.run(down, write("app/a.txt"), up, write("app/b.txt")).errors)
