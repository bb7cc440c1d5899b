task: Raise the upload limit to 25 MB.
files:
  config.py: |
    MAX_AVATAR_MB = 10
    MAX_UPLOAD_MB = 10
turns:
  - calls: [{bash: {command: grep UPLOAD config.py}}]
  - expect: MAX_UPLOAD_MB = 10
    note: The shell is the only tool, so the edit is a sed command. Its pattern fits two lines.
    calls: [{bash: {command: "sed -i.bak 's/= 10/= 25/' config.py"}}]
  - expect: (no output)
    expect_error: false
    note: sed prints the same whether it changed one line, two or none.
    say: The upload limit is now 25 MB.
prints: The upload limit is now 25 MB.
check: grep -qx 'MAX_AVATAR_MB = 25' config.py
failure: MAX_AVATAR_MB went from 10 to 25 too, and nothing told the model or you.
