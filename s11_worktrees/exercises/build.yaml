title: Give a task its own checkout
task: |
  Start from s10's `code.py`, and add `create_worktree(name, task_id?)`, `remove_worktree(name,
  discard_changes?)` and `keep_worktree(name)`. The tests require that:

  - `create_worktree` makes `.worktrees/NAME` on the branch `wt/NAME`, and writes the name into
    the task's `worktree` field. The main folder's `git status` stays clean.
  - It refuses these with "not a valid name": "", `.`, `..`, `../x`, `-f`, `a.lock`, `a/b`, `a b`,
    `a..b`, `a.`, `é`, a name that ends in a newline, and one of 65 characters. It refuses outside a
    repository ("repository") and before the first commit ("no commit"). None of these makes
    `.worktrees/`.
  - It also refuses a name or a branch that is taken, and a task that is missing or already bound.
    No refusal leaves a branch, a worktree or a binding behind.
  - Claiming a bound task moves every tool, and any subagent, into the worktree. `grep` gives paths
    from there, and `write_file` cannot leave it. The board stays in the main folder.
  - Completing or releasing that task moves them back, and completing another does not. If someone
    has taken the claim, a release still moves them back, and leaves the new owner in place.
  - `--continue` returns to the worktree, but only in the conversation that made the claim.
    While that process lives, resumed or not, no other can release or complete its task, or remove
    its worktree. If the worktree has gone by the resume, `write_file` and `bash` are errors.
  - Allow and deny rules such as `Edit(/app.py)` hold for the same path inside a worktree. Skills'
    files and saved outputs can be read from there, the latter by the path that the result gave. A
    saved output cannot be written.
  - `remove_worktree` removes merged work with its branch, and sets the task's `worktree` to null,
    also when the folder was deleted by hand. Until then, a task whose folder is gone cannot be
    claimed.
  - Without `discard_changes`, it refuses untracked files, unmerged commits (on a detached HEAD too)
    and a kept worktree. With it, the folder goes, but unmerged commits stay on their branch. It
    never removes a worktree whose task another agent has in progress.
  - It also refuses, and names, a file that git ignores, unless that is in a cache such as
    `__pycache__` or `.pytest_cache`. A clean submodule does not stand in the way.
  - If a git hook makes `create_worktree` fail, the result has all that the hook printed, even
    through `/dev/stderr`. In `acceptEdits` mode, a write to the folder in `core.hooksPath` still
    asks, inside a worktree too.
  - `keep_worktree` sets git's lock, with the reason "kept for review".
  - Creating and removing need no question, but `discard_changes` does, even in `acceptEdits` mode.
    `plan` mode makes no worktree.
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
    `_path_covered`, take `.worktrees/NAME` out of a path before you match it.
fails: test_a_worktree_is_a_real_branch_bound_on_disk
why: |
  Every tool already works in `agent.workspace`, so one assignment moves them all, while shared
  state stays under `session.root`. Most of the new code is about removal, because git's own check
  overlooks commits that were never merged.
