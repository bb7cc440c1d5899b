"""Turns, the user's edits, ignore rules, renames and rewinds, in a seeded random order.

`make soak` sets SOAK_SEED for other examples, and SOAK_SCALE for more of them.
"""

import itertools
import os
import random
import shutil
from collections import Counter
from contextlib import suppress

import pytest

from oneloop.agent.core.tool import imagined_call
from oneloop.agent.extensions import rewind
from oneloop.agent.extensions.rewind import saving
from oneloop.agent.extensions.rewind.prompts import before_prompt
from oneloop.agent.extensions.rewind.watching import watch_call

SEED = int(os.environ.get("SOAK_SEED", 0))
SCALE = int(os.environ.get("SOAK_SCALE", 1))
EXAMPLES = 4 * SCALE
NAMES = ["a", "b", "app.db", "app.db.bak", "src/a", "src/deep/b.db", "data/c"]
LARGE = 100
NUMBERS = itertools.count()


class Story:
    """One example. Each write has its own text, which says who made it."""

    def __init__(self, lead, chance):
        self.lead = lead
        self.root = lead.workspace
        self.chance = chance
        self.prompts = []  # the files before each, and the names that the user has touched since
        self.kin = {name: {name} for name in [*NAMES, ".gitignore"]}  # joined by renames
        self.users = {}  # what the user wrote where, if no turn has touched it since

    def files(self):
        paths = {name: self.root / name for name in self.kin}
        return {name: path.read_text() for name, path in paths.items() if path.exists()}

    def act(self, who):
        """Make one change, and return the names that it touched."""
        name, other = self.chance.sample(NAMES, 2)
        action = self.chance.choice(["write", "write", "rename", "rename", "delete", "ignore"])
        large = {name for name, text in self.files().items() if len(text) > LARGE}
        if who == "turn" and (other if action == "rename" else name) in large:
            return []  # it would destroy what no checkpoint holds
        text = f"{who} {next(NUMBERS)}"
        if action == "ignore":
            name = ".gitignore"
            text += "\n" + self.chance.choice(["*.db", "data/", "*", "src/\n*.bak"])
        elif who == "user" and self.chance.random() < 0.3:
            text += " " * LARGE
        for each in (name, other) if action == "rename" else (name,):
            (self.root / each).parent.mkdir(parents=True, exist_ok=True)
            self.users.pop(each, None)
        if action == "rename":
            with suppress(FileNotFoundError):
                (self.root / name).replace(self.root / other)
            joined = self.kin[name] | self.kin[other]
            self.kin |= dict.fromkeys(joined, joined)
            return [name, other]
        if action == "delete":
            (self.root / name).unlink(missing_ok=True)
        else:
            (self.root / name).write_text(text)
            if who == "user":
                self.users[name] = text
        return [name]

    def user(self):
        names = self.act("user")
        for _, touched in self.prompts:
            touched.update(names)

    def turn(self):
        self.prompts.append((self.files(), set()))
        with self.lead.turn.cleanup:
            before_prompt(self.lead, "Go on.")
            for _ in range(self.chance.randint(1, 2)):
                with watch_call(self.lead, imagined_call("bash", {"command": "./change"})):
                    for _ in range(self.chance.randint(1, 3)):
                        self.act("turn")
                if self.chance.random() < 0.2:  # an editor saves while the model thinks
                    self.user()

    def rewind(self):
        number = self.chance.randint(1, len(self.prompts))
        then, touched = self.prompts[number - 1]
        del self.prompts[number - 1 :]
        before = self.files()
        rewind.slash_rewind(self.lead, str(number))
        after = self.files()
        theirs = {text for text in before.values() if text.startswith("user")}
        assert theirs <= set(after.values()), "something of the user's is gone"
        assert self.users.items() <= after.items(), "a file of the user's has moved"
        untouched = [name for name in self.kin if not self.kin[name] & touched]
        assert [after.get(name) for name in untouched] == [then.get(name) for name in untouched]
        return sum(before.get(name) != after.get(name) for name in untouched)


@pytest.mark.extensions("rewind")
def test_a_rewind_undoes_the_turns_and_loses_nothing_of_the_users(agent, monkeypatch, request):
    monkeypatch.setattr(saving, "MAX_HELD_BYTES", LARGE)
    agent.make_repository()
    seen = Counter()
    with agent.lead() as lead:
        for example in range(EXAMPLES):
            print(f"seed {SEED}, example {example}")
            lead.session.id = f"{example:012x}"
            shutil.rmtree(agent.home / ".config/oneloop/rewind", ignore_errors=True)
            story = Story(lead, random.Random(f"{SEED} {example}"))
            for step in ["user"] * 4 + story.chance.choices(
                ["user", "turn", "turn", "rewind"], k=7
            ):
                if step == "rewind" and story.prompts:
                    seen["undone"] += story.rewind()
                elif step == "turn":
                    story.turn()
                else:
                    story.user()
            if story.prompts:
                seen["undone"] += story.rewind()
    assert seen["undone"], "no example had anything to undo"
    request.node.user_properties.append(("examples", EXAMPLES))
