task: Add a double() function to maths.py.
args: [--permission-mode, acceptEdits]
copy: {context_monitor.py: context_monitor.py}
files:
  .hooks.json: |
    {
      "hooks": {
        "SessionStart": [{"command": "echo 'House rule: every change gets a line in CHANGES.md.'"}],
        "PreToolUse": [{"matcher": "write_file|edit_file", "command": "bash guard.sh"}],
        "PostToolUse": [{"matcher": "*", "command": "python context_monitor.py"}],
        "Stop": [{"command": "test -f CHANGES.md || { echo 'CHANGES.md is missing.' >&2; exit 1; }"}]
      }
    }
  guard.sh: |
    if [[ $HOOK_TOOL_INPUT == *generated/* ]]; then
      echo "generated/ is built from maths.py. Edit that." >&2
      exit 1
    fi
  generated/maths.py: "def half(x): return x / 2\n"
  maths.py: |
    def half(x):
        return x / 2
turns:
  - expect_history: House rule
    note: What the SessionStart hook printed arrived with the task.
    calls: [{read_file: {path: generated/maths.py}}]
    repeat: 8
  - expect: 8 reads in a row
    note: The monitor exited 2, so its warning came back with the eighth result.
    calls: [{write_file: {path: generated/maths.py, content: "def double(x): return x * 2\n"}}]
  - expect: built from maths.py
    expect_error: true
    note: The PreToolUse hook exited 1, so the write never ran.
    calls:
      - edit_file:
          path: maths.py
          old_text: "x / 2\n"
          new_text: "x / 2\n\n\ndef double(x):\n    return x * 2\n"
  - say: I added double().
  - expect: CHANGES.md is missing
    note: The model tried to stop, and the Stop hook sent it back to work.
    calls: [{write_file: {path: CHANGES.md, content: "- Add double().\n"}}]
  - say: I added double() to maths.py and noted it in CHANGES.md.
check: grep -q double maths.py && ! grep -q double generated/maths.py
