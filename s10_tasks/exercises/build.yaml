title: A task graph that agents can share
task: |
  Start from s09 and add `create_task(subject, description?, id?, blockedBy?)`, `list_tasks()`,
  `claim_task(task_id)`, `complete_task(task_id)` and `release_task(task_id)`. The tests require:

  - A task is the file `.tasks/ID.json`, which git ignores, with exactly `id`, `subject`,
    `description`, `status`, `owner`, `blockedBy` and `worktree`. A new one is `pending`, with a
    null owner and worktree. Creating it needs no permission.
  - The result names the id: the caller's, such as `task_a`, or the first free one of `task_1`,
    `task_2` and so on. An id that is taken or could be a path is refused. So is a missing
    blocker, by name, and a `cycle`.
  - A claim needs a pending task that has no other owner, and whose blockers all exist and are
    completed. It sets `in_progress` and the agent's name as the owner, and returns the
    description.
  - Only the owner completes a task, and only if it is in progress and not blocked. The result
    names just the tasks that this unblocked.
  - A release makes a claimed task pending again, whoever held it. A completed task cannot be
    released. No refusal changes a file.
  - Among eight processes, each claim has one winner and each new task its own id.
  - `list_tasks` names each task, and says what blocks it: `waits for task_b`. A corrupt or
    misnamed file is named, and the rest still list.
  - A handwritten file may have a byte order mark, `Pending`, an empty owner, a null description,
    `blocked_by`, and keys of its own, which survive.
hints:
  - >-
    Two agents read the same pending task at the same moment. What keeps both from writing
    their own name?
  - >-
    You have the parts: FileModel and read_json for handwritten files, write_atomic, and
    s09's folder_lock. A pattern on the id's type keeps it from being a path.
  - >-
    In each tool that changes a task, take the lock, then load, check and save inside
    it. Store only blockedBy, and work out from the blockers' status whether a task can
    start.
fails: test_a_chain_made_in_one_reply_is_done_in_order
why: |
  Whether a task is blocked is worked out and never stored, so each change writes one file and a
  crash cannot leave the board half changed. One lock is held from the read to the write, which
  gives each claim a single winner.
