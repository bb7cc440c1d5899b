title: Write the 30-line agent
task: |
  The starter describes the `bash` tool and puts the task in `messages`. Write `run_tool` and the
  loop. The tests run your file as `python FILE "task"`, and require that:

  - Each request offers the `bash` tool and carries all of `messages`. Use the model
    `claude-sonnet-5-6`, with `max_tokens=16_000`.
  - Each reply goes into `messages` whole, thinking blocks too. No earlier message ever changes.
  - Each call's `command` runs in a shell, in the current folder. Its stdout and its stderr go back
    in a `tool_result` block that has the call's id as `tool_use_id`.
  - The results of one reply go back in one user message, in the order of the calls.
  - A byte of output that is not UTF-8 becomes U+FFFD, as `errors="replace"` makes it.
  - A reply with no calls ends the program. Print all of its text blocks, with a newline between
    them, and nothing else on stdout. The first block of a reply may be a thinking block.
hints:
  - The model remembers nothing. What must the second request hold for the model to see what its command printed?
  - Each round adds two messages, `reply.content` as `assistant` and then a list of results as `user`. Pick blocks by their `type`, never by their position.
  - |
    Inside `while True`, call `client.messages.create`, append the reply, and collect the blocks
    whose `type` is `tool_use`. With none, `break`. Otherwise append
    `{"role": "user", "content": [run_tool(call) for call in calls]}`.
starter:
  - old: |2
          done = subprocess.run(call.input["command"], shell=True, capture_output=True, input=b"")
          output = (done.stdout + done.stderr).decode(errors="replace") or "(no output)"
    new: |2
          # Your code goes here. The command to run is call.input["command"].
          output = "This tool is not written yet."
  - old: |
      while True:
          reply = client.messages.create(
              model="claude-sonnet-5-6", max_tokens=16_000, tools=[BASH], messages=messages
          )
          messages.append({"role": "assistant", "content": reply.content})
          calls = [block for block in reply.content if block.type == "tool_use"]
          if not calls:  # text or tool call?
              break
          messages.append({"role": "user", "content": [run_tool(call) for call in calls]})  # write-back
      print("\n".join(block.text for block in reply.content if block.type == "text"))
    new: |
      # Your code goes here: ask the model, run its calls, go round again, and print the answer.
fails: test_an_answer_in_words_ends_the_task
why: |
  The write-back is what makes this an agent: the model learns what a command did only because the
  result is in the next request. The reply goes in first, and whole, because a result must follow
  the call that it answers.
