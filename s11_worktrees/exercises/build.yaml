title: Give a task its own checkout
task: |
  Start from s10 and add `create_worktree(name, task_id?)`, `remove_worktree(name,
  discard_changes?)` and `keep_worktree(name)`. The tests require that:

  - `create_worktree` makes `.worktrees/NAME` on the branch `wt/NAME`, and writes the name into
    the task's `worktree` field. The main folder's `git status` stays clean.
  - It refuses, and leaves nothing behind, for a name such as `..`, `-f`, `a.lock` or `a/b` ("not
    a valid name"), outside a repository ("repository"), before the first commit ("no commit"),
    and for a name that is taken or a task that is missing or already bound.
  - Claiming a bound task moves every tool, and any subagent, into the worktree. Completing or
    releasing it moves them back, even if someone has taken the claim. The board stays in the main
    folder.
  - `--continue` returns to the worktree, but only in the conversation that made the claim.
  - Path rules hold inside a worktree. Saved outputs and skills' files can be read from there, but
    not written.
  - `remove_worktree` removes merged work, with its branch and its binding, also when the folder
    was deleted by hand. Until then, a task whose folder is gone cannot be claimed.
  - Without `discard_changes`, it refuses untracked files, unmerged commits and a kept worktree.
    With it, unmerged commits still stay on their branch. It never removes a worktree that another
    agent is working in.
  - `keep_worktree` sets git's lock, with the reason "kept for review".
  - Creating and removing need no question, but `discard_changes` does, and `plan` mode makes no
    worktree.
hints:
  - >-
    Which one field of `Agent` do `bash` and `safe_path` both start from? And which field
    do the board and the transcript hang from?
  - >-
    Write `create_worktree` first, then an `enter` for `claim_task` and a `leave` for
    the two tools that end a claim. Remember which task moved the agent, so that ending
    a different one does not move it back.
  - >-
    `git worktree list --porcelain` gives each worktree's HEAD and lock. `git rev-list
    wt/NAME ^HEAD` lists unmerged commits, and `git branch -d` refuses to lose them. In
    `covered`, take `.worktrees/NAME` out of a path before you match it.
fails: test_a_worktree_is_a_real_branch_bound_on_disk
why: |
  Every tool already works in `agent.workspace`, so one assignment moves them all, while shared
  state stays under `session.root`. Most of the new code is about removal, because git's own check
  overlooks commits that were never merged.
