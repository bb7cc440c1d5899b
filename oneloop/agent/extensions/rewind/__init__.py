"""Record what a conversation does to files. /rewind takes that back, and /diff compares."""

from argparse import Namespace
from functools import partial

from oneloop.agent.core.state import Session
from oneloop.agent.extensions.rewind.commands import slash_diff as slash_diff
from oneloop.agent.extensions.rewind.commands import slash_rewind as slash_rewind
from oneloop.agent.extensions.rewind.prompts import before_prompt
from oneloop.agent.extensions.rewind.recorder import Recorder
from oneloop.agent.extensions.rewind.watching import watch_call, watch_job, watch_stop


def setup(session: Session, options: Namespace) -> None:
    """Take a checkpoint whenever a turn starts, and watch what each call does."""
    recorder = Recorder(session)
    session.state.put(recorder)
    session.cleanup.callback(recorder.close)
    session.seams.turn_starts.append(before_prompt)
    session.seams.watchers.append(watch_call)
    session.seams.stop_watchers.append(watch_stop)
    session.seams.beyond_undo = recorder.beyond_undo
    session.seams.launch = partial(watch_job, session.seams.launch)
