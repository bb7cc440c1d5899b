title: Delete a task safely
task: |
  Plans change, but no tool takes a task off the board. Removing its file by hand leaves the tasks
  behind it blocked for ever. Add `delete_task(task_id)`. The tests require:

  - It removes the file of a pending or completed task. Like the other task tools, it needs no
    permission.
  - A task that is in progress is refused, and the error names its owner.
  - A task is refused while an unfinished task has it in `blockedBy`, even if it is completed
    itself. The error names those tasks. A completed task that lists it does not stand in the way.
  - An unknown id, or one that could be a path, is an error. No refusal changes a file.
hints:
  - >-
    What does waits_for say about a blocker whose file is gone? Does it matter that the
    blocker was completed?
  - >-
    Follow complete_task: take the lock, load the task and the board, check, and only
    then change anything.
  - >-
    Collect the tasks that are not completed and have this id in blockedBy. If there are
    none, unlink task_path. Declare the tool with `@tool(harmless=True)`.
solution:
  - old: def _lock_claim(
    new: |-
      @tool(harmless=True)
      def delete_task(agent: Agent, task_id: TaskId) -> str:
          """Take a task off the board. Nobody may be working on it, or waiting for it."""
          with folder_lock(agent.session, ".tasks"):
              item = load_task(agent, task_id)
              if item.status == "in_progress":
                  raise ToolError(f"{task_id} is in progress (owner {item.owner}). Release it first.")
              # A missing blocker counts as not done, so this holds for a completed task too.
              tasks, _ = load_tasks(agent)
              unfinished = [each for each in tasks.values() if each.status != "completed"]
              behind = ", ".join(each.id for each in unfinished if task_id in each.blockedBy)
              if behind:
                  raise ToolError(f"{task_id} is a blocker of {behind}. Finish or delete those first.")
              task_path(agent, task_id).unlink()
          return f"Deleted {task_id}."


      def _lock_claim(
why: |
  A missing blocker counts as not done, so to delete even a completed task could block another for
  ever. The check and the removal share the lock with `create_task`, so no new task can come to
  depend on this one in between.
