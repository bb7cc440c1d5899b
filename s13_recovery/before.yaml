task: Rename fetch() to load().
args: [--permission-mode, bypassPermissions]
files:
  store.py: |
    def fetch():
        return 42
  report.py: |
    from store import fetch
turns:
  - calls: [{edit_file: {path: store.py, old_text: fetch, new_text: load}}]
    note: One of two files is done. Then the API has a busy moment.
  - fail: {status: 529}
    expect_error: false
    note: The SDK tries again by itself, without a word.
  - fail: {status: 529}
    note: And once more.
  - fail: {status: 529}
    note: That was its last try.
exit_status: 1
prints: "529"
check: python report.py 2>&1 | grep ImportError
failure: >-
  The API was busy for under two seconds, and the agent died halfway through a rename. report.py
  still imports fetch, so the project no longer runs.
