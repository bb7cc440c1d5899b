title: Keep loaded skills through compaction
task: |
  A skill's instructions are a tool result, so they are cleared like an old log, in the middle of
  the work that they govern. The tests require:

  - Clearing leaves the results of `load_skill` alone, and still clears the others, even those of
    the same reply.
  - A summary does replace them. So the first message then names the skills that this agent has
    loaded, sorted and once each: `<skills>deploy, review</skills>`. Add a sentence that tells the
    model to load them again if it needs them.
  - The names survive a second summary. A load that failed is not named, and with no skill loaded
    there is no `<skills>` tag.
hints:
  - >-
    A tool_result does not say which tool made it. What links it to the block that does?
  - >-
    In micro_compact, collect the ids of the load_skill calls, and leave those results
    out of `long`.
  - >-
    After one summary the calls are gone from the history. So keep a set of names in
    agent.context, add to it in load_skill, and add one more part in full_compact.
solution:
  - old: '    compact_above: float = 0'
    new: |2-
          loaded_skills: set[str] = field(default_factory=set)
          compact_above: float = 0
  - old: |2
          return skill.instructions()
    new: |2
          instructions = skill.instructions()
          agent.context.loaded_skills.add(name)
          return instructions
  - old: def micro_compact(
    new: |-
      def skill_calls(messages: list[Json]) -> set[str]:
          """The ids of the load_skill calls, whose results still apply however old they are."""
          calls = (call for entry in messages for call in blocks_of(entry, "tool_use"))
          return {call["id"] for call in calls if call["name"] == "load_skill"}


      def micro_compact(
  - old: |2
          if long and estimate(long) >= at_least:
    new: |2
          kept = skill_calls(old)
          long = [result for result in long if result["tool_use_id"] not in kept]
          if long and estimate(long) >= at_least:
  - old: |2
          rewrite_history(agent, message("user", "\n".join(parts)) + newest)
    new: |2
          names = ", ".join(sorted(agent.context.loaded_skills))
          if names:
              parts.append(f"<skills>{names}</skills> Load these again if you still need them.")
          rewrite_history(agent, message("user", "\n".join(parts)) + newest)
why: |
  An old log is a fact that the model has used, but a skill is an instruction that still applies,
  and the model cannot miss what it no longer sees. A summary keeps only the names, because bodies
  that could never be dropped would fill the window in the end.
