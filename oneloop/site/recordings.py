"""Real runs of the demos. They take a while, so they run side by side and are kept on disk."""

import hashlib
import json
import re
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from oneloop.api.prompt import Json
from oneloop.api.scriptfile import load
from oneloop.course import PACKAGE, CourseError, Lesson
from oneloop.demo_record import record

CACHE = Path(".cache", "traces")
AT_ONCE = 3  # Demos wait a good deal, but too many at once would run into their time limits.


def recordings(course: list[Lesson]) -> dict[Lesson, Json]:
    """The recording of each lesson that has a demo."""
    # The late ones are the slow ones, so they start first.
    wanted = [each for each in reversed(course) if (each.folder / "demo.yaml").exists()]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = {lesson: pool.submit(recording_of, lesson) for lesson in wanted}
    # On a busy machine a demo can miss a time limit, so one that failed runs again, alone.
    return {
        each: recording_of(each) if run.exception() else run.result() for each, run in runs.items()
    }


def recording_of(lesson: Lesson) -> Json:
    folder = lesson.folder.parent / CACHE
    file = folder / f"{lesson.id}-{fingerprint(lesson)}.json"
    if not file.exists():
        text = run(lesson)
        folder.mkdir(parents=True, exist_ok=True)
        # Written whole and then renamed: another build may be reading this folder.
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as partial:
            partial.write(text)
        Path(partial.name).replace(file)
        for stale in set(folder.glob(f"{lesson.id}-*.json")) - {file}:
            stale.unlink(missing_ok=True)
    recording: Json = json.loads(file.read_text())
    return recording


def run(lesson: Lesson) -> str:
    recording = record(lesson, load(lesson.folder / "demo.yaml"))
    if recording.problems:
        raise CourseError(
            f"The demo of {lesson.id} failed, so its page has no trace. "
            f"Run `oneloop demo {lesson.id}`.\n" + "\n".join(recording.problems)
        )
    return without_local_paths(json.dumps(asdict(recording)), lesson.folder.parent)


def fingerprint(lesson: Lesson) -> str:
    """Changes with anything that could change the run."""
    digest = hashlib.sha256(f"{sys.version} {version('anthropic')}".encode())
    for file in inputs(lesson):
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(file.name.encode() + b"\0" + file.read_bytes() + b"\0")
    return digest.hexdigest()[:16]


def inputs(lesson: Lesson) -> Iterable[Path]:
    demo = lesson.folder / "demo.yaml"
    yield from (lesson.code, demo, Path(__file__))
    yield from sorted([*PACKAGE.glob("api/*.py"), *PACKAGE.glob("demo_*.py")])
    for source in load(demo).copies.values():
        yield lesson.folder / source
        yield from sorted((lesson.folder / source).rglob("*"))


def without_local_paths(text: str, root: Path) -> str:
    """JSON text in which the folders of the building machine have neutral names."""

    def written(path: str | Path) -> str:
        return re.escape(json.dumps(str(path))[1:-1])

    scratch = written(Path(tempfile.gettempdir()).resolve() / "oneloop-demo-") + r"\w+"
    text = re.sub(scratch, "/demo", text)
    names = {sys.prefix: "/python", sys.base_prefix: "/python", str(root): "/course"}
    for folder, name in names.items():
        text = re.sub(rf"(?:(?<=\\[nt])|(?<![\w/.-])){written(folder)}(?=/)", name, text)
    return text
