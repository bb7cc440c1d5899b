task: Lower the timeout to 5 seconds on a branch of its own, then merge it.
args: [--permission-mode, acceptEdits]
git: true
files:
  .claude/settings.json: '{"permissions": {"allow": ["Bash(git:*)"]}}'
  config.py: "TIMEOUT = 30\n"
turns:
  - calls:
      - create_task: {id: task_timeout, subject: Lower the timeout}
      - create_worktree: {name: timeout, task_id: task_timeout}
      - claim_task: {task_id: task_timeout}
  - expect: [Your workspace is now, .worktrees/timeout]
    note: The claim moved the agent. The same relative path now names another file.
    calls:
      - edit_file: {path: config.py, old_text: "30", new_text: "5"}
      - bash: {command: git commit -qam "Lower the timeout" && git branch --show-current}
      - complete_task: {task_id: task_timeout}
  - expect: wt/timeout
    calls:
      - read_file: {path: config.py}
      - remove_worktree: {name: timeout}
  - expect: [TIMEOUT = 30, unmerged commits]
    expect_error: true
    note: Back in the main folder, the file is untouched. Removal is refused until the merge.
    calls:
      - bash: {command: git merge -q wt/timeout}
      - remove_worktree: {name: timeout}
  - expect: Removed timeout
    expect_error: false
    say: The timeout is 5 seconds on main, and the worktree and its branch are gone.
check: grep -q '= 5' config.py && test -z "$(git status --porcelain)" && test "$(git branch)" = '* main'
