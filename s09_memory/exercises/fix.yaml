title: A checklist that does not come back
task: |
  You stop in the middle of a long task, and go on with `--continue`. The messages are all there,
  and there is no warning. But the model is never again reminded of its checklist, and the next
  summary leaves the list out. You can see the open items in the transcript.

  `code.py` saves the list as a record of its own, which `Transcript.replay` reads back. Find out
  what goes wrong, and repair it.
hints:
  - >-
    The list was written, so the fault is in reading. What is state.todos after each line
    of the replay?
  - >-
    Read `Record.update`. Which record always follows a `todos` record, and what does its
    `todos` field hold?
  - >-
    A Record's missing fields default to empty lists. Take line.todos only from a line
    that states it, as `model_fields_set` tells you. Testing whether the list is empty
    is not enough: the model may have emptied it.
starter:
  - old: |2
              self.requests += line.requests
    new: |2
              self.requests += line.requests
              self.todos = line.todos
  - old: '{"type", "messages", "requests", "results"}'
    new: '{"type", "messages", "requests", "todos", "results"}'
fails: test_a_resume_restores_the_checklist_as_it_was_last_written
why: |
  Every record has a `todos` field, which is empty by default, so the next message wiped the list.
  That default is harmless for fields that are added to, and wrong for one that is replaced. To tell
  "no news" from "the list is now empty", ask whether the line stated the field.
