title: Subagents that give up before they start
task: |
  Early in a long task, `code.py`'s subagents work well. Later they get less and less done, and in
  the end each one fails at once, without making a request:

  `The helper stopped early. It reached its limit of 30 rounds.`

  Some reports also list refused calls that the subagent never made. Both have one cause. Find it,
  and repair it.
hints:
  - >-
    What is child.turn.rounds before the subagent's first request?
  - >-
    Read new_child beside the fields of Agent. What does dataclasses.replace do with a
    field that it is not given?
  - >-
    Build a new Agent from the name, the parent's session and workspace, and the tools.
    Every other field then starts at its default.
starter:
  - old: |
      from dataclasses import dataclass, field
    new: |
      from dataclasses import dataclass, field, replace
  - old: |2
          child = Agent(f"helper_{secrets.token_hex(3)}", parent.session, parent.workspace, tools)
    new: |2
          name = f"helper_{secrets.token_hex(3)}"
          child = replace(parent, name=name, tools=tools, messages=[], todos=[])
fails: test_a_child_is_not_charged_for_its_parents_rounds_or_refusals
why: |
  `replace` copies every field that you do not name, and shares the objects in them. The subagent had
  the lead's own `Turn`, with its count of rounds and its list of refusals. Name what a subagent
  inherits, not what it does not: then a field that you add later is private by default.
