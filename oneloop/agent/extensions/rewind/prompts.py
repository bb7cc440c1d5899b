"""A checkpoint for each prompt. It is taken while the model thinks, as the first can take seconds.

No call that could change a file starts before it is done, and no turn ends while it goes on.
"""

import threading
from collections.abc import Iterator
from concurrent import futures
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from contextvars import Context

from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.messages import as_typed
from oneloop.agent.base.process import signals_held
from oneloop.agent.core.state import Agent
from oneloop.agent.extensions.rewind.background import UNWANTED
from oneloop.agent.extensions.rewind.log import log_size
from oneloop.agent.extensions.rewind.pruning import tidy
from oneloop.agent.extensions.rewind.recorder import Recorder
from oneloop.agent.extensions.rewind.timeline import (
    Checkpoint,
    checkpoint,
    load_timeline,
    save_timeline,
)

# The checkpoint waits this long, unless it is needed. Or its thread would slow the request's.
HEAD_START_SECONDS = 0.1


def before_prompt(agent: Agent, prompt: str) -> None:
    """Start on a checkpoint. A turn that news has started counts as part of the one before it."""
    if agent.is_lead and prompt:
        point = checkpoint(agent, as_typed(prompt))  # now, as the prompt is about to be stored
        with signals_held():
            agent.turn.cleanup.enter_context(_completing(agent, point))


@contextmanager
def _completing(lead: Agent, point: Checkpoint) -> Iterator[None]:
    """Complete a checkpoint during a turn. An interrupt cuts the copying of files short."""
    recorder = lead.session.state[Recorder]
    unwanted = threading.Event()
    recorder.may_begin.clear()
    work = lead.session.workers.submit(Context().run, _complete, recorder, point, unwanted)
    recorder.checkpointing = work
    try:
        yield
        recorder.wait_for_checkpoint(lead)
        work.result()  # a bug in it is not to pass in silence
    except Exception:
        recorder.wait_for_checkpoint(lead)
        raise
    finally:
        with signals_held():
            if not recorder.may_begin.is_set():  # it gets back the time that it gave up
                recorder.may_begin.set()
                futures.wait([work], HEAD_START_SECONDS)
            unwanted.set()
        recorder.wait_for_checkpoint()


def _complete(recorder: Recorder, point: Checkpoint, unwanted: threading.Event) -> None:
    """Log what has happened to the files so far, and store the checkpoint."""
    UNWANTED.set(unwanted)
    recorder.may_begin.wait(HEAD_START_SECONDS)
    recorder.may_begin.set()
    with suppress(CancelledError), recorder.forgiving(), recorder.locked():
        recorder.catch_up()
    # The prompt is in the history, so it can be rewound even if that failed or was interrupted.
    with recorder.forgiving():
        try:
            _store(recorder, point, unwanted)
        except CancelledError:
            raise AgentError("It was interrupted while another agent held the store.") from None


def _store(recorder: Recorder, point: Checkpoint, unwanted: threading.Event) -> None:
    """Add a checkpoint to the timeline, and make room if there is time for that."""
    with recorder.locked():
        point.log_size = log_size(recorder.file(".log"))
        timeline = load_timeline(recorder.session)
        timeline.prompts.append(point)
        save_timeline(recorder.session, timeline)
        if not unwanted.is_set():
            tidy(recorder, timeline)
