"""Reads what a killed agent left on disk, with none of its code, and compares it to the ledger.

A call is acknowledged once the API has seen its success result. After that:

- A call of the lead has its result in the transcript, and is in the next request unless a summary
  replaced it.
- A task's file has the status that the call gave it or a later one, and the right owner.
- A note or an edit is in its file, and the rest of the edited file, 540 KB, is whole.
- A schedule is in cron.json, or its prompt is in the transcript, or it was cancelled. A cancelled
  one is not in cron.json.
- A message is in its reader's inbox or transcript.

Every file must parse, except for a last line that the kill tore, which the agent skips.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.soak.rig import Rig
from benchmarks.soak.workload import (
    EDITED_FILE,
    END_MARK,
    PADDING,
    Workload,
    delivered_tokens,
    schedule_id,
)

STATUS_AFTER = {
    "create_task": {"pending", "in_progress", "completed"},
    "claim_task": {"in_progress", "completed"},
    "complete_task": {"completed"},
}


class Audit:
    """The lists of faults only grow, so a later write cannot hide an earlier loss."""

    def __init__(self, rig: Rig, workload: Workload) -> None:
        self.rig, self.workload, self.ledger = rig, workload, workload.ledger
        self.unreadable: list[str] = []
        self.missing: dict[str, list[str]] = defaultdict(list)
        self.torn: set[tuple[Path, bytes]] = set()
        self.read_up_to: dict[Path, int] = {}
        self.saved_results: set[str] = set()
        self.saved_tokens: set[str] = set()

    def look(self) -> None:
        self.read_transcripts()
        self.missing["Results missing from the transcript"] += self.lost_results()
        self.missing["Task changes missing"] += self.lost_tasks()
        self.missing["Notes missing"] += self.lost_notes()
        self.missing["Edits missing"] += self.lost_edits()
        self.missing["Schedule changes missing"] += self.lost_schedules()
        self.missing["Letters to the lead missing"] += self.lost_letters("lead", self.saved_tokens)
        self.missing["Letters to a teammate missing"] += self.lost_letters(
            "mate", self.saved_tokens
        )

    def parse(self, path: Path) -> Any:
        try:
            return json.loads(path.read_bytes()) if path.exists() else {}
        except ValueError as error:
            self.unreadable.append(f"{path.name}: {error}")
            return {}

    def records(self, path: Path, start: int = 0) -> Iterator[Any]:
        """A kill may tear the last line. Any other line that does not parse is a fault."""
        with path.open("rb") as file:
            file.seek(start)
            for line in filter(bytes.strip, file):
                try:
                    yield json.loads(line)
                except ValueError:
                    if not line.endswith(b"\n"):
                        self.torn.add((path, line))
                    elif (path, line[:-1]) not in self.torn:
                        self.unreadable.append(f"{path.name}: {line[:60]!r}")

    def read_transcripts(self) -> None:
        """Only what is new, as it grows to many megabytes. `look_afresh` reads all of it."""
        state = self.rig.workspace / ".agent"
        for path in [*state.glob("sessions/*.jsonl"), *state.glob("teammates/*.jsonl")]:
            for record in self.records(path, self.read_up_to.get(path, 0)):
                for entry in record.get("messages", []):
                    for block in entry["content"]:
                        self.saved_results.add(block.get("tool_use_id", ""))
                        self.saved_tokens |= delivered_tokens(block.get("text", ""))
            self.read_up_to[path] = path.stat().st_size

    def look_afresh(self) -> None:
        self.read_up_to, self.saved_results, self.saved_tokens = {}, set(), set()
        self.look()

    def lost_results(self) -> list[str]:
        calls = self.ledger.calls.items()
        told = (name for name, each in calls if each.caller == "lead" and each.acknowledged)
        return [name for name in told if name not in self.saved_results]

    def lost_tasks(self) -> Iterator[str]:
        tasks = {path.stem: self.parse(path) for path in self.rig.workspace.glob(".tasks/*.json")}
        for tool, statuses in STATUS_AFTER.items():
            for each in self.ledger.acknowledged(tool):
                task = tasks.get(name := each.input.get("id") or each.input["task_id"], {})
                owned = tool == "create_task" or task.get("owner") == each.caller
                if task.get("status") not in statuses or not owned:
                    yield f"{tool} of {name}"

    def lost_notes(self) -> list[str]:
        saved = set(self.rig.read(".agent/MEMORY.md").split())
        notes = (each.input["note"] for each in self.ledger.acknowledged("remember"))
        return [note for note in notes if note not in saved]

    def lost_edits(self) -> list[str]:
        text = self.rig.read(EDITED_FILE)
        if not (text.startswith(PADDING) and text.endswith(END_MARK)):
            self.unreadable.append(f"{EDITED_FILE} is not whole")
        saved = set(text.removeprefix(PADDING).split())
        edits = (
            each.input["new_text"].split()[0] for each in self.ledger.acknowledged("edit_file")
        )
        return [edit for edit in edits if edit not in saved]

    def lost_schedules(self) -> Iterator[str]:
        """Each is still stored, or has run, or was cancelled, perhaps by an interrupted call."""
        jobs = self.parse(self.rig.workspace / ".agent/cron.json").get("jobs", [])
        stored = {job["id"] for job in jobs}
        cancels = [each for each in self.ledger.calls.values() if each.tool == "cancel_cron"]
        accounted_for = stored | {each.input["job_id"] for each in cancels}
        for each in self.ledger.acknowledged("schedule_cron"):
            ran = each.input["prompt"] in self.saved_tokens
            if each.result and not ran and schedule_id(each.result.text) not in accounted_for:
                yield f"{each.input['prompt']} is neither scheduled nor in the transcript"
        for each in cancels:
            if each.acknowledged and each.input["job_id"] in stored:
                yield f"{each.input['job_id']} is back after it was cancelled"

    def lost_letters(self, name: str, delivered: set[str]) -> list[str]:
        inbox = self.rig.workspace / ".agent" / "inbox" / f"{name}.jsonl"
        waiting = {each["content"] for each in self.records(inbox)} if inbox.exists() else set()
        sent = (each.input for each in self.ledger.acknowledged("send_message"))
        letters = (each["content"] for each in sent if each["to"] == name)
        return [each for each in letters if each not in waiting and each not in delivered]
