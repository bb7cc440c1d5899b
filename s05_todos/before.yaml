task: Rename fetch() to load() in the code, run the report, and update the README.
args: [--permission-mode, bypassPermissions]
files:
  README.md: "Call fetch() to get the data.\n"
  store.py: "def fetch():\n    return range(500)\n"
  report.py: "import store\n\nfor order in store.fetch():\n    print(f'order {order}: paid')\n"
turns:
  - expect: update the README
    say: I will rename it, run the report, and then update the README.
    calls: [{read_file: {path: store.py}}]
    note: This is the last time that anyone mentions the README.
  - calls: [{edit_file: {path: store.py, old_text: fetch, new_text: load}}]
  - calls: [{bash: {command: python report.py}}]
  - expect: AttributeError
    calls: [{edit_file: {path: report.py, old_text: fetch, new_text: load}}]
  - calls: [{bash: {command: python report.py}}]
  - expect: "order 499: paid"
    expect_not: README
    calls: [{bash: {command: grep load store.py}}]
  - expect: def load
    expect_not: README
    say: All done. fetch() is now load(), and the report runs.
    note: The plan is six rounds and 500 lines back, and nothing brings it up again.
check: grep fetch README.md
failure: >-
  README.md still says fetch(). The script made the model forget, and the harness had no record
  of the plan with which to remind it.
