"""Our lock is FileLock's, so an agent of an earlier version is kept out too."""

import errno
import fcntl
import warnings

import pytest
from filelock import FileLock, Timeout

from oneloop.agent.base.locks import locked
from oneloop.agent.core.transcript import Transcript


def test_each_kind_of_lock_keeps_the_other_out_until_it_is_let_go(tmp_path):
    path = tmp_path / "store.lock"
    with locked(path), pytest.raises(Timeout):
        FileLock(path, timeout=0).acquire()
    with FileLock(path, timeout=0), pytest.raises(TimeoutError), locked(path, timeout=0.01):
        pass
    with locked(path):
        pass


@pytest.mark.parametrize("pattern", ["*.jsonl", "*"])
def test_a_transcript_that_was_deleted_is_locked_again(agent, pattern):
    with agent.lead() as lead:
        lead.add("user", "One.")
        for path in list(lead.transcript.path.parent.glob(pattern)):
            path.unlink()
        lead.add("user", "Two.")
        with pytest.raises(TimeoutError):
            Transcript(lead.session).lock()


def test_a_transcript_is_kept_from_others_on_a_disk_that_has_no_locks(agent, monkeypatch):
    def unsupported(file, operation):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with warnings.catch_warnings(action="ignore"), agent.lead() as lead:
        lead.add("user", "One.")
        other = Transcript(lead.session)
        with pytest.raises(TimeoutError):
            other.lock()
        lead.transcript.unlock()
        other.lock()
