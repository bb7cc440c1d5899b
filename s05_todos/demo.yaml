task: Rename fetch() to load() everywhere, then update the README.
args: [--permission-mode, acceptEdits]
files:
  README.md: "Call fetch() to get the data.\n"
  store.py: "def fetch():\n    return [1, 2, 3]\n"
  report.py: "import store\n\nprint(sum(store.fetch()))\n"
turns:
  - calls:
      - todo_write:
          todos:
            - {content: Rename fetch() in the code, status: in_progress}
            - {content: Update the README, status: pending}
  - expect: "[>] Rename"
    calls: [{glob: {pattern: "*.py"}}]
  - calls: [{read_file: {path: store.py}}]
  - calls: [{edit_file: {path: store.py, old_text: fetch, new_text: load}}]
  - calls: [{read_file: {path: report.py}}]
  - expect_not: <reminder>
    calls: [{edit_file: {path: report.py, old_text: fetch, new_text: load}}]
  - expect: [<reminder>, "[ ] Update the README"]
    note: Five rounds passed with no update, so the list came back after the tool's result.
    calls:
      - todo_write:
          todos:
            - {content: Rename fetch() in the code, status: completed}
            - {content: Update the README, status: in_progress}
      - edit_file: {path: README.md, old_text: fetch, new_text: load}
  - expect_error: false
    calls:
      - todo_write:
          todos:
            - {content: Rename fetch() in the code, status: completed}
            - {content: Update the README, status: completed}
  - say: fetch() is now load(), in the code and in the README.
check: "! grep -r fetch *.py README.md && python report.py"
