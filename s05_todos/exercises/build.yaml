title: A checklist, and a reminder
task: |
  Start from s04's `code.py` and add `todo_write(todos)`. The tests require:

  - Each item is `{content, status}`, and the status is `pending`, `in_progress` or `completed`. A
    call replaces the whole list, which may be empty. The list may arrive as a string of JSON.
  - The list is in the result and on stderr. The tool needs no permission, even in `plan` mode.
  - Two items in progress, an unknown status, blank or missing content, a string that is not JSON,
    or more than 100 items give an error result. The old list stays, and the count goes on.
  - After five rounds with no accepted `todo_write`, the model gets one text block with
    `<reminder>` and the list, after that round's results. It comes again every five rounds: if
    the first reply writes the list, then in the 7th request and the 12th. An update starts the
    count again.
  - One open item is enough for a reminder. There is none if there is no list, if it is empty, or
    if all of it is completed.
  - The system prompt, the tools and earlier messages never change.
hints:
  - >-
    What must an Agent remember from one round to the next, to know that its list has
    gone stale?
  - >-
    A pydantic model for one item lets @tool(harmless=True) do most of the checking. Count
    rounds in a function that the loop calls before each request.
  - >-
    At the top of the loop, add the reminder with agent.add("user", text). Blank text
    adds nothing, and two user messages in a row are allowed.
fails: test_a_list_sent_as_a_string_is_accepted
why: |
  The tool only stores a list. What keeps a long task on course is the reminder, which brings the
  list back to the end of the history. It is appended, because a change to anything earlier would
  void the model's thinking blocks.
