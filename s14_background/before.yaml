task: Start watch.sh, then fix the typo in page.md, so that the site is rebuilt.
args: [--permission-mode, bypassPermissions]
files:
  page.md: "Welcom to the site.\n"
  site.txt: "Welcom to the site.\n"
  watch.sh: |
    # Rebuilds the site when page.md changes. It gives up in the end, so that the demo does too.
    for _ in $(seq 30); do
      cmp -s page.md site.txt || { cp page.md site.txt; echo "Rebuilt."; exit; }
      sleep 0.1
    done
    echo "page.md did not change in 3 seconds. Giving up."
    exit 1
turns:
  - calls: [{bash: {command: bash watch.sh}}]
    note: The watcher waits for an edit, and the agent waits for the watcher.
  - expect: Giving up.
    calls: [{edit_file: {path: page.md, old_text: Welcom, new_text: Welcome}}]
    note: Only now can the model make the edit, and nothing is watching.
  - expect_error: false
    say: I fixed the typo, but the watcher had ended by then.
check: grep Welcome page.md && grep "Welcom to" site.txt
failure: >-
  The agent can do nothing while a command runs, so the site still has its typo. A watcher or a
  server that never gives up would have held it for as long as bash allows.
