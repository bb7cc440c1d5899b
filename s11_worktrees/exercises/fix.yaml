title: The commit that vanished
task: |
  In its worktree, the agent checked out an older commit to track down a bug. It made the fix
  there and committed it. Then it called `remove_worktree`, without `discard_changes`, and the
  tool reported success.

  The fix is not on `main`, and `git log --all` does not show it. On other days the same tool has
  refused, as it should, with "has unmerged commits".
hints:
  - >-
    After `git checkout` of a commit, which branch does the next commit go to?
  - >-
    Read `unsaved_work`. Which commits does it ask git about, and what else does `worktree_facts`
    know?
  - >-
    A detached HEAD moves on while `wt/NAME` stays put. Give `rev-list` the worktree's
    own `facts["HEAD"]` as well as its branch.
starter:
  - old: tips = [facts["HEAD"], f"wt/{name}"]
    new: tips = [f"wt/{name}"]
fails: test_commits_on_no_branch_count_as_unmerged
why: |
  The check looked only at the branch `wt/NAME`, but a commit on a detached HEAD is on no branch.
  The worktree's HEAD was the one thing that pointed to it, and that went with the worktree. Ask
  about both: each can hold commits that the other lacks.
