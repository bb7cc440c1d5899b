git: true
files:
  README.md: "Tools for text.\n"
runs:
  - task: Start on slug().
    args: [--permission-mode, bypassPermissions]
    turns:
      - calls:
          - create_task: {id: task_slug, subject: Write slug()}
          - create_task: {id: task_limit, subject: Add a limit}
          - claim_task: {task_id: task_slug}
          - write_file: {path: slug.py, content: "def slug(\n"}
      - expect_error: false
        say: I am halfway through slug.py.
  - task: Add the limit, and commit it.
    args: [--permission-mode, bypassPermissions]
    turns:
      - calls:
          - claim_task: {task_id: task_limit}
          - write_file: {path: limit.py, content: "LIMIT = 10\n"}
      - expect_error: false
        note: A second agent has claimed another task, and commits its work.
        calls: [{bash: {command: git add -A && git commit -m "Add a limit"}}]
      - expect: slug.py
        note: The commit holds two files.
        say: The limit is committed.
check: test "$(git show main:slug.py)" = 'def slug('
failure: >-
  The first agent's broken slug.py is now on main. The two agents held different tasks, but shared
  one folder.
