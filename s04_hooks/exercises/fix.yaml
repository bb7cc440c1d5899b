title: A guard that never objects
task: |
  `code.py` runs a `UserPromptSubmit` hook before it sends a prompt. This one should keep a password
  from the model:

  `if grep -q hunter2; then echo a password >&2; exit 1; fi`

  It works when you pipe text into it by hand. Under the agent it lets every prompt through, with
  no warning. Your other hooks, which look at `$HOOK_TOOL_NAME`, block as they should.

  Find out why, and repair it.
hints:
  - >-
    The hooks that work and the one that does not get the event in different ways. What
    does a hook of `cat > seen.json` save?
  - >-
    Read run_hook. When the shell starts, where are the event's bytes, and where is the
    file's position?
  - >-
    A child shares the position of a file that it inherits. Call given.seek(0) after the
    write, which also flushes Python's buffer.
starter:
  - old: |2
              given.write(json.dumps(event).encode())
              given.seek(0)
    new: |2
              given.write(json.dumps(event).encode())
fails: test_exit_1_keeps_the_prompt_from_being_sent
why: |
  The event was still in Python's buffer when the hook started, and after a mere flush the hook
  would have read on from the end of it. `seek(0)` flushes and rewinds. Empty input is no error to
  `grep`, so the guard failed in silence: try each guard on something that it should block.
