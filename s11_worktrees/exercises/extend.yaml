title: See what can be cleared up
task: |
  After a day's work, the model can learn which worktrees are safe to remove only by trying to
  remove them. Add a tool, `list_worktrees()`. The tests require that:

  - It gives one line for each folder in `.worktrees/`, sorted by name. The line starts with the
    name, and holds the id of any task that is bound to it.
  - The line says "uncommitted changes", "unmerged commits" or "kept for review" if that is why
    `remove_worktree` would refuse, and otherwise "no unsaved work".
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
    Loop over the sorted entries of `.worktrees`, under `suppress(ToolError)` for the
    look-up. Add the tool to `HARMLESS`, not to `WORKTREE_TOOLS`, which `plan` mode denies.
solution:
  - old: |
      NOT_FOR_CHILDREN |= WORKTREE_TOOLS
    new: |
      NOT_FOR_CHILDREN |= WORKTREE_TOOLS
      HARMLESS.add("list_worktrees")
  - old: |-
      @tool
      def keep_worktree(
    new: |-
      @tool
      def list_worktrees(agent: Agent) -> str:
          """List the worktrees, with each one's task and any work that removing it would lose."""
          tasks, lines = load_tasks(agent)[0].values(), []
          for name in sorted(path.name for path in (agent.session.root / ".worktrees").glob("*")):
              try:
                  facts = worktree_facts(agent, name)
              except ToolError:  # our .gitignore, or a folder that git does not know
                  continue
              bound = ", ".join(item.id for item in tasks if item.worktree == name) or "no task"
              state = unsaved_work(agent, name, facts) or "has no unsaved work"
              lines.append(f"{name} ({bound}) {state}")
          return "\n".join(lines) or "There are no worktrees."


      @tool
      def keep_worktree(
why: |
  The list calls the same `unsaved_work` as `remove_worktree`, so the two cannot disagree about
  what would be lost. It reads from `session.root`, so it gives the same answer from inside a
  worktree.
