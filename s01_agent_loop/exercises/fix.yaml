title: Two commands at once
task: |
  This `code.py` works for a while, and then dies in the middle of a task. The API answers 400, with
  a complaint about `tool_use` ids and `tool_result` blocks. It seems to happen when the model is in
  a hurry, and wants to look at two things at once. Find the cause and repair it.
hints:
  - Look at the request that the API refused. How many calls did the model make, and how many results came back?
  - One reply can hold several `tool_use` blocks. The next message must answer every one of them.
  - In `agent_loop`, the write-back runs only `calls[0]`.
starter:
  - old: "[run_tool(call) for call in calls]"
    new: "[run_tool(calls[0])]"
fails: test_several_calls_are_answered_together_and_in_order
why: |
  Most replies hold one call, so code that takes the first one passes a quick try. The API requires
  a result for every call, all in the next message, and refuses the whole history otherwise.
