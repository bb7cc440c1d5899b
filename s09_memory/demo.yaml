files:
  AGENTS.md: "Keep docs/context/STATUS.md true as you work.\n"
  CLAUDE.md: "@AGENTS.md\n"
  docs/context/STATUS.md: "The migration has not begun.\n"
  .hooks.json: |
    {"hooks": {"SessionStart": [{"command": "echo 'Start from docs/context/STATUS.md.'"}]}}
  migrate.sh: |
    test -e migration.lock && { rm migration.lock; echo "migration finished"; exit; }
    touch migration.lock
    sleep 20
runs:
  - task: Run the migration. It is safe to run twice.
    args: [--permission-mode, bypassPermissions]
    kill_when: migration.lock
    turns:
      - expect: Start from docs/context/STATUS.md
        expect_system: [Keep docs/context/STATUS.md true, The migration has not begun]
        note: The project's files are in the system prompt, and a hook points at STATUS.md.
        calls:
          - remember: {note: migrate.sh is safe to run twice.}
          - todo_write:
              todos:
                - {content: Run the migration, status: in_progress}
                - {content: Update STATUS.md, status: pending}
      - note: The demo kills the agent with SIGKILL while migrate.sh runs.
        calls: [{bash: {command: bash migrate.sh}}]
  - task: Go on.
    args: [--permission-mode, bypassPermissions, --continue]
    turns:
      - expect: Interrupted
        expect_history: [Run the migration., "[ ] Update STATUS.md"]
        expect_system: migrate.sh is safe to run twice
        note: A new process has the history and the note. The open call was answered as interrupted.
        calls: [{bash: {command: bash migrate.sh}}]
      - expect: migration finished
        calls: [{write_file: {path: docs/context/STATUS.md, content: "The migration is done.\n"}}]
      - say: The migration was interrupted, so I ran it again. It is done, and STATUS.md says so.
check: grep -q done docs/context/STATUS.md
