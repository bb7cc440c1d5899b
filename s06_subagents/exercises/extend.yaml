title: Say which files the subagent changed
task: |
  A subagent edits the same files as the lead, and its report may not mention them. Let the harness
  say so. The tests require:

  - If the subagent's `write_file` or `edit_file` calls changed anything, the result gains a line
    such as `[Files changed: a.py, src/b.py]`.
  - The names are sorted and relative to the workspace. Each comes once, however the subagent
    spelt it.
  - A call that failed or was refused does not count, and nor does a read. With no change there is
    no such line.
  - The line is also there when the subagent stops early, as its edits stay.
hints:
  - >-
    You need no new field. Where is every call of the subagent already recorded, with how
    it went?
  - >-
    A tool_use block has the name and the path. The tool_result with the same id has is_error.
  - >-
    Collect the ids of the results that are not errors, then the paths of the calls in
    WRITERS with those ids. Add the line to `footnote`, which both endings use.
solution:
  - old: def new_child(
    new: |-
      def changed_files(agent: Agent) -> list[str]:
          """The files that an agent's file tools changed. A write through bash is not seen."""
          calls = (call for entry in agent.messages for call in blocks_of(entry, "tool_use"))
          results = (result for entry in agent.messages for result in blocks_of(entry, "tool_result"))
          worked = {result["tool_use_id"] for result in results if not result["is_error"]}
          writes = (call for call in calls if call["name"] in WRITERS and call["id"] in worked)
          return sorted({relative(agent, agent.workspace / call["input"]["path"]) for call in writes})


      def new_child(
  - old: |2
          if problem:
    new: |2
          changed = changed_files(child)
          if changed:
              footnote += f"\n[Files changed: {', '.join(changed)}]"
          if problem:
why: |
  The list comes from the history and not from the subagent's own account, so it holds even when
  it fails or forgets. It misses changes made through `bash`. To see those too, you would
  compare the workspace before and after.
