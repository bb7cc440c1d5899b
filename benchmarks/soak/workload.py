"""The model of the run that gets killed. It keeps every kind of stored state changing."""

import random
import re
import threading
from collections.abc import Iterator
from itertools import count, repeat

from benchmarks.soak.rig import SUMMARY, Ledger, together
from oneloop.api import Matched, Request, ScriptedAPI, Turn, call, say
from oneloop.api.script import Item

EDITED_FILE, END_MARK = "big.txt", "END"
PADDING = "This line is never edited.\n" * 20_000  # so that a write takes long enough to be hit
FAR_OFF, EVERY_SECOND = "0 0 29 2 *", "* * * * * *"
MATE_PROMPT = "Work as the teammate."
MAX_ROUNDS = 10_000  # in one life


def call_ids(request: Request) -> list[str]:
    blocks = (block for entry in request.messages for block in entry["content"])
    return [block["id"] for block in blocks if block["type"] == "tool_use"]


class Workload:
    """It outlives each process. Every note, letter, edit and prompt is a token used only once."""

    def __init__(self, seed: int) -> None:
        self.chance, self.numbers = random.Random(seed), count(1)
        self.ledger, self.first_request = Ledger(), threading.Event()
        self.history: list[str] = []  # the calls in the lead's latest request
        self.summarising = False
        self.forgotten: list[str] = []

    def new_life(self) -> ScriptedAPI:
        """A server for each process, so that no request of a dead one is still being read."""
        self.first_request.clear()
        mate = Matched(MATE_PROMPT, repeat(self.mate_turn, MAX_ROUNDS))
        return ScriptedAPI(
            self.lead_turns(),
            scripts={"mate": mate},
            summary=SUMMARY,
            on_request=self.note,
            keep_bodies=False,
        )

    def token(self, kind: str) -> str:
        return f"{kind}_{next(self.numbers):06}"

    def note(self, request: Request) -> None:
        self.ledger.note(request)
        if request.conversation == "summary":
            self.summarising = True
            return
        if request.conversation == "lead":
            self.compare_history(request)
            self.first_request.set()

    def compare_history(self, request: Request) -> None:
        """Only a summary may take calls out of the history. A kill may not."""
        now = call_ids(request)
        summarised = self.summarising and SUMMARY in request.messages[0]["content"][0]["text"]
        if now[: len(self.history)] != self.history and not summarised:
            self.forgotten += [name for name in self.history if name not in now] or ["reordered"]
        self.history, self.summarising = now, False

    def lead_turns(self) -> Iterator[Item]:
        spawn = call("spawn_teammate", name="mate", prompt=MATE_PROMPT, require_plan=False)
        yield spawn + self.schedule(EVERY_SECOND)
        jobs = [self.remember, self.edit, self.task, self.letter, self.reschedule, self.page]
        for _ in range(MAX_ROUNDS):
            yield together(*(job() for job in self.chance.sample(jobs, 3)))

    def mate_turn(self, request: Request) -> Turn:
        if claimed := re.search(r"Claimed (task_\d+)", request.new_text):
            return call("complete_task", task_id=claimed[1]) + self.remember()
        if delivered_tokens(request.new_text):
            return call("send_message", to="lead", content=self.token("letter"))
        return say("Ready.")

    def remember(self) -> Turn:
        return call("remember", note=self.token("note"))

    def edit(self) -> Turn:
        line = f"{self.token('edit')}\n{END_MARK}"
        return call("edit_file", path=EDITED_FILE, old_text=END_MARK, new_text=line)

    def task(self) -> Turn:
        """Left for the teammate, or claimed, or claimed and completed."""
        name = self.token("task")
        steps = [call(tool, task_id=name) for tool in ("claim_task", "complete_task")]
        create = call("create_task", id=name, subject=f"Do {name}")
        return together(create, *steps[: self.chance.randrange(3)])

    def letter(self) -> Turn:
        to = self.chance.choice(["lead", "mate"])
        return call("send_message", to=to, content=self.token("letter"))

    def schedule(self, cron: str) -> Turn:
        """One that is due every second runs once, often as the next process starts."""
        return call("schedule_cron", cron=cron, prompt=self.token("prompt"), recurring=False)

    def reschedule(self) -> Turn:
        with self.ledger.lock:
            gone = {each.input["job_id"] for each in self.ledger.acknowledged("cancel_cron")}
            made = self.ledger.acknowledged("schedule_cron")
        texts = (each.result.text for each in made if each.result and each.input["cron"] == FAR_OFF)
        standing = [name for text in texts if (name := schedule_id(text)) not in gone]
        if len(standing) > 5:
            return call("cancel_cron", job_id=self.chance.choice(standing))
        return self.schedule(FAR_OFF)

    def page(self) -> Turn:
        """Bulk, so that kills also land in compactions."""
        return call("read_file", path=EDITED_FILE, limit=100)


def schedule_id(result: str) -> str:
    return str(re.findall(r"cron_\w+", result)[0])


def delivered_tokens(text: str) -> set[str]:
    """Those that came as mail or as a scheduled prompt, and not in a tool's input or result."""
    return set(re.findall(r'(?:<mail from="\w+">\n|\[Scheduled\] )(\w+_\d+)', text))
