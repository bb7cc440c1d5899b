"""s14: all that a job prints is kept."""

from oneloop.api import call


def test_output_stays_whole_when_a_job_opens_a_stream_by_name(agent):
    command = "echo FAILED; echo note > /dev/stderr; echo end"
    run = agent.run(call("bash", command=command, run_in_background=True))
    assert "FAILED\nnote\nend" in run.requests[-1].user_text
