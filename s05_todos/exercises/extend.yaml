title: Ask about open items before stopping
task: |
  The agent can answer "Done" with half of its checklist open. Send it back, once. The tests
  require:

  - If the model answers in words while an item is not completed, it gets a message with
    `<unfinished>` and the open items, without the completed ones. The loop goes on.
  - This happens at most once for each prompt, as the model may have a good reason to stop. The
    next answer is the final one.
  - With no open item, the first answer is final.
  - The message shows the model its todos, so the count towards a `<reminder>` starts again.
hints:
  - >-
    Which branch of agent_loop already turns an answer into more work?
  - >-
    Write a function that returns the message or an empty string, as stop_hooks does,
    and join the two with `or`.
  - >-
    Keep a flag on the Turn, which is new for each prompt. Set it when you send the message,
    along with agent.stale_rounds = 0.
solution:
  - old: |2
          objections: int = 0  # by Stop hooks
    new: |2
          objections: int = 0  # by Stop hooks
          sent_back: bool = False  # for open todos
  - old: def todo_reminder(
    new: |-
      def unfinished_todos(agent: Agent) -> str:
          """Name the open items, once in a turn: the model may be right to stop, as to ask the user."""
          still_open = [todo for todo in agent.todos if todo.status != "completed"]
          if agent.turn.sent_back or not still_open:
              return ""
          agent.turn.sent_back = True
          agent.stale_rounds = 0
          advice = "These items are open. Finish them, or tell the user why you are stopping."
          return f"<unfinished>\n{advice}\n{checklist(still_open)}\n</unfinished>"


      def todo_reminder(
  - old: |
      stop_hooks(agent, text_of(reply)):
    new: |
      stop_hooks(agent, text_of(reply)) or unfinished_todos(agent):
why: |
  This is a Stop hook that is built in, so it uses the same branch of the loop. It asks only once:
  a model that waits for your decision can never finish its list, and to insist would teach it to
  tick items that are not done.
