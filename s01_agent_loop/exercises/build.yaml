title: Write the loop that holds
task: |
  The starter is s01's `code.py` with two functions left empty: `run_tool` and `agent_loop`. Use
  `call_model`, `run_bash`, `tool_result`, `message`, `blocks_of` and `text_of`: they and `main`
  already meet the tests of keys, signals, output and empty replies. The rest require that:

  - A reply with no calls ends the task, and all of its text is the answer.
  - Each reply goes into `messages` with its thinking blocks, unless one would come last, which the
    API refuses: `message` drops those. Nothing in `messages` ever changes.
  - Every call gets a result. The results of one reply go back in one user message, in order.
  - A command runs in the current folder, for at most `AGENT_BASH_TIMEOUT` seconds (default 120).
    Read it with `number_setting`, and let that function's `AgentError` through.
  - A call that cannot run gets a result with `is_error`, and the loop goes on. That covers an
    unknown tool, a `command` that is missing or not a string, and whatever `run_bash` raises:
    `ToolError`, `OSError` or `ValueError`. The result holds the error's message.
  - If a reply's `stop_reason` is `max_tokens`, its calls get error results and do not run.
  - Only the answer goes to stdout. Use `show` for progress, not `print`: a command may hold
    terminal escapes, which must not reach the screen.
hints:
  - The model remembers nothing. What must the second request hold for the model to see what its command printed?
  - Each round adds two messages, the reply as `assistant` and then a list of results as `user`. `message(role, blocks)` returns a list, so add it with `+=`.
  - |
    Inside `while True`, call the model, add `message("assistant", reply["content"])`, and take
    `calls = blocks_of(reply, "tool_use")`. With none, return `text_of(reply)`. Otherwise add
    `message("user", [run_tool(call) for call in calls])`. Then give `max_tokens` its own branch.
starter:
  - old: |2
          try:
              command = call["input"].get("command")
              if call["name"] != "bash" or not isinstance(command, str):
                  raise ToolError("The only tool is bash, and it takes a command as a string.")
              show(f"$ {command}")
              timeout = number_setting("AGENT_BASH_TIMEOUT", 120)
              return tool_result(call, run_bash(command, Path.cwd(), timeout))
          except (ToolError, OSError, ValueError) as error:
              return tool_result(call, str(error), failed=True)
    new: |2
          # Your code goes here. A call looks like this:
          # {"type": "tool_use", "id": "toolu_1", "name": "bash", "input": {"command": "ls"}}
          return tool_result(call, "This tool is not written yet.", failed=True)
  - old: |2
          while True:
              reply = call_model(client, messages)
              messages += message("assistant", reply["content"])
              calls = blocks_of(reply, "tool_use")
              if calls and reply["stop_reason"] == "max_tokens":
                  messages += message("user", [tool_result(call, CUT_OFF, failed=True) for call in calls])
              elif calls:
                  messages += message("user", [run_tool(call) for call in calls])  # the write-back
              else:
                  return text_of(reply)
    new: |2
          # Your code goes here. A reply looks like this:
          # {"content": [{"type": "text", "text": "Let me look."}, a call], "stop_reason": "tool_use"}
          return ""
fails: test_an_answer_in_words_ends_the_task
why: |
  The write-back is what makes this an agent: the model learns what a command did only because the
  result is in the next request. A failure is a result too, since the API refuses a history in which
  a call has no answer, and since the model can often repair the mistake.
