task: Raise the upload limit to 25 MB.
files:
  .gitignore: "build/\n"
  build/config.py: "MAX_UPLOAD_MB = 10\n"
  app/config.py: |
    MAX_AVATAR_MB = 10
    MAX_UPLOAD_MB = 10
  app/upload.py: |
    from app.config import MAX_UPLOAD_MB

    def allowed(megabytes):
        return megabytes <= MAX_UPLOAD_MB
turns:
  - calls: [{grep: {pattern: MAX_UPLOAD}}]
  - expect: "app/config.py:2:"
    expect_not: build/
    note: grep left out build/, which git ignores.
    calls: [{read_file: {path: app/config.py}}]
  - expect: MAX_AVATAR_MB
    calls: [{edit_file: {path: app/config.py, old_text: "= 10", new_text: "= 25"}}]
  - expect: 2 times, on lines 1, 2
    expect_error: true
    note: The first edit was ambiguous, so nothing was written. The error says what to do next.
    calls:
      - edit_file: {path: app/config.py, old_text: UPLOAD_MB = 10, new_text: UPLOAD_MB = 25}
      - write_file: {path: ../notes.md, content: "Uploads may be 25 MB.\n"}
  - expect: [Edited, outside the workspace]
    note: safe_path refused the write outside the workspace.
    calls: [{write_file: {path: docs/limits.md, content: "Uploads may be 25 MB.\n"}}]
  - expect_error: false
    say: The upload limit is now 25 MB, and docs/limits.md says so. The avatar limit is unchanged.
check: grep -qx 'MAX_AVATAR_MB = 10' app/config.py && grep -qx 'MAX_UPLOAD_MB = 25' app/config.py
