title: See what can be cleared up
task: |
  After a day's work, the model can learn which worktrees are safe to remove only by trying to
  remove them. Add a tool, `list_worktrees()`. The tests require that:

  - It gives one line for each folder in `.worktrees/`, sorted by name. The line starts with the
    name, and holds the id of any task that is bound to it.
  - The line says "uncommitted changes", "unmerged commits" or "kept for review" if that is why
    `remove_worktree` would refuse, and "no unsaved work" if nothing would be lost.
  - A folder there that git does not know as a worktree is left out.
  - With none to list, the result says "no worktrees", and is not an error, even outside a
    repository.
  - It needs no permission, and works in `plan` mode.
hints:
  - >-
    Which two functions does `remove_worktree` use to make up its mind?
  - >-
    `worktree_facts` raises `ToolError` for a name that git does not know, and `unsaved_work`
    returns the very words that you need.
  - >-
    Loop over the sorted entries of `.worktrees`, and skip those whose look-up fails.
    Declare the tool `harmless`, but leave out the `not_in_plan_mode` of its neighbours.
solution:
  - old: def check_can_enter(
    new: |-
      @tool(harmless=True)
      def list_worktrees(agent: Agent) -> str:
          """List the worktrees, with each one's task and any work that removing it would lose."""
          tasks, _ = load_tasks(agent)
          lines = []
          for name in sorted(path.name for path in (agent.session.root / ".worktrees").glob("*")):
              try:
                  facts = worktree_facts(agent, name)
              except ToolError:  # our .gitignore, or a folder that git does not know
                  continue
              bound = ", ".join(item.id for item in tasks.values() if item.worktree == name)
              state = unsaved_work(agent, name, facts) or "has no unsaved work"
              lines.append(f"{name} ({bound or 'no task'}) {state}")
          return "\n".join(lines) or "There are no worktrees."


      def check_can_enter(
why: |
  The list calls the same `unsaved_work` as `remove_worktree`, so the two cannot disagree about
  what would be lost. It reads from `session.root`, so it gives the same answer from inside a
  worktree.
