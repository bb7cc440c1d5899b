title: A subagent with a history of its own
task: |
  Start from s05's `code.py` and add `task(prompt)`. The tests require:

  - Each subagent starts with the prompt, unchanged, as its only message, and with todos, a count
    of rounds and refusals of its own. If all goes well, the result is exactly its final text.
  - A prompt that is empty or all white space is an error. Check that in code: some local servers
    refuse a schema with a `pattern` such as `\S`.
  - A subagent is not offered `task`, and a call to it is an error.
  - A subagent is stopped after 30 requests, while the lead has no limit. At that limit, when a
    request fails, or when its answer is empty, the lead gets an error result. It holds the latest
    text that the subagent said, no earlier text, and the cause: `30`, the API's message, or the
    word `report`.
  - `task` needs no permission, even in `plan` mode, but the subagent's calls pass the same rules
    and tool hooks. If any were refused, the result adds to the report the word `denied`, and names
    them as the screen does: `task(deeper)`.
  - `UserPromptSubmit` and `Stop` hooks run for the lead alone.
  - The subagent's lines on stderr are indented by at least two spaces.
hints:
  - >-
    agent_loop takes an Agent. Which parts of the parent should a second Agent share,
    and which must be new?
  - >-
    Share the session and the workspace, and filter the tools. Add the prompt with child.add,
    since take_turn would run the prompt hooks.
  - >-
    Count rounds at the top of agent_loop, and raise an AgentError at the limit. Catch
    AgentError around the subagent's loop, and raise a ToolError with the last text in its
    history.
fails: test_the_parent_gets_only_the_final_text
why: |
  A subagent is the same loop, called from a tool with an empty history. The shared session gives
  it the parent's rules and hooks with no new code. The parent sees only one text, so that text
  must also tell of limits, failures and refusals.
