title: A task graph that agents can share
task: |
  Start from s09's `code.py`, and add `create_task(subject, description?, id?, blockedBy?)`,
  `list_tasks()`, `claim_task(task_id)`, `complete_task(task_id)` and `release_task(task_id)`. None
  needs permission. The tests require:

  - A task is the file `.tasks/ID.json`, which git ignores. A new one has exactly `id`, `subject`,
    `description`, `status`, `owner`, `blockedBy` and `worktree`. It is `pending`, with a null owner
    and worktree, and by default `blockedBy` is `[]`.
  - The result names the id: the caller's, such as `task_a`, or the first of `task_1`, `task_2` and
    so on that has no file. An id that is taken is refused. So are `../x`, `task_../../x`, "" and an
    id that ends in a newline, whether as a new id, a blocker or a task to claim.
  - A blocker may be from earlier in the same reply. A missing one is refused by name. So is a task
    that would wait for itself, with the word `cycle`: a handwritten file may already name the new
    id, any number of steps away.
  - A claim needs a pending task that has no other owner, and whose blockers all exist and are
    completed. Even the owner cannot claim it twice. It sets `in_progress` and the agent's name,
    `lead`, as the owner, and returns the description.
  - Only the owner completes a task, and only if it is in progress and not blocked. It becomes
    `completed`. Of the other tasks, the result names just those that this unblocked.
  - A release makes a claimed task pending and free again, also if its owner is another agent that
    is gone. A completed task cannot be released, even by the agent that has just completed it. No
    refusal changes a file.
  - Among eight processes, each claim has one winner and each new task its own id.
  - `list_tasks` gives each task's id and subject, and says what blocks it: `waits for task_b`, even
    if that task is missing. A file that is not a JSON object, or whose id is not its name, is named
    with its `.json` and left as it is, and the rest still list.
  - A handwritten file may lack `description`, `worktree`, `status` or `owner`. It may have a byte
    order mark, CRLF, `Pending`, an empty owner, a null description, `blocked_by` or `blockedby`, and
    keys of its own, which survive.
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
