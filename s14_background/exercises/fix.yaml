title: The tests that ran too soon
task: |
  The model sent two calls in one reply: `pip install -r requirements.txt`, then `pytest`. Neither
  asked for the background. The tests failed with `ModuleNotFoundError`, and a minute later they
  passed, with no change to the code.

  It happens only on a slow network.
hints:
  - >-
    What does a slow network change about the result of the first call?
  - >-
    Calls run in order, and the model counts on that. Read `should_run_background`: when
    may the clock detach a command?
  - >-
    Let the clock detach only the last call of a reply. Compare `job.call` with the last
    `tool_use` block of `agent.messages[-1]`, and otherwise wait until it ends or times out.
starter:
  - old: |2
          calls = [call["id"] for entry in agent.messages[-1:] for call in blocks_of(entry, "tool_use")]
          last = calls[-1:] == [job.call.get("id")]
          may_detach = last and len(agent.jobs) < MAX_JOBS  # a later call may need this one's work
    new: |2
          may_detach = len(agent.jobs) < MAX_JOBS
fails: test_a_command_is_not_detached_while_a_later_call_waits_on_it
why: |
  The clock detached the install, so `pytest` started while it was still running. The model wrote
  both calls before it saw any result, and could not know. After the last call of a reply, it
  reads the placeholder and can choose to wait, so only that call is safe to detach.
