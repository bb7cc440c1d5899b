title: A message to everyone
task: |
  "I have renamed `slug` to `slugify`" is news for the whole team, but a teammate is never told
  who else is on it. Let `send_message` take `to="all"`. The tests require that:

  - The lead and every teammate get the message once, except for its sender, who gets none.
  - The result names everyone that it went to.
  - With nobody else to write to, the call is an error that says "nobody".
  - The tool's description mentions `all`, in backticks, and no teammate can take that name, in
    any letter case.
hints:
  - >-
    Why would one shared inbox not do? Think about what `deliver` does to a message that
    it has read.
  - >-
    Work out a list of readers, and `post` to each. `teammates(agent)` gives the team,
    and the lead is not in it.
  - >-
    Take `["lead", *names]` less `agent.name`. In `spawn_teammate`, put "all" beside "lead"
    among the names that are taken.
solution:
  - old: |2
          """Send mail to `lead` or a teammate. Answers wake you, so end your turn rather than wait."""
          post(agent, to if to == "lead" else find_teammate(agent, to).name, content)
          return f"Sent to {to}."
    new: |2
          """Send mail to `lead`, a teammate, or `all`, which wakes everyone and so costs the most.
          Answers wake you, so end your turn rather than wait."""
          names = _recipients(agent, to)
          for name in names:
              post(agent, name, content)
          return f"Sent to {', '.join(names)}."


      def _recipients(sender: Agent, to: str) -> list[str]:
          """The names of those who get a message with this address."""
          if to != "all":
              return [to if to == "lead" else find_teammate(sender, to).name]
          everyone = ["lead", *(mate.name for mate in teammates(sender))]
          others = [name for name in everyone if name != sender.name]
          if not others:
              raise ToolError("There is nobody else on the team. Start someone with spawn_teammate.")
          return others
  - old: '["lead", *map(str.lower'
    new: '["lead", "all", *map(str.lower'
why: |
  Reading a message removes it, so each reader needs a copy in its own inbox, and then waking and
  delivery work as before. The sender is left out, or it would be woken by its own words. Each
  copy can cost its reader a request, which the description tells the model.
