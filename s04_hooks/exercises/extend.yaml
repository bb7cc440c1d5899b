title: Hooks for some files only
task: |
  To lint each Python file that the agent edits, a hook must now parse JSON to find the path. Make
  this enough in `code.py`:

  `{"matcher": "Edit", "paths": ["*.py"], "command": "ruff check \"$HOOK_FILE\""}`

  The tests require:

  - A tool hook with `paths` runs only if the call's `path` matches one of the patterns, and also
    its `matcher`. It does not run for a call with no `path`.
  - Patterns are those of `fnmatchcase`, so `*` also matches `/`. They are compared with the path
    from the top of the workspace, however the model spelt it: `./src/a.py`, `docs/../src/a.py`,
    or in full.
  - `HOOK_FILE` holds the absolute path for any tool hook, with or without `paths`. It is empty if
    the call has none.
hints:
  - >-
    Which function decides whether a hook runs, and which builds its environment? What
    does the event already tell them?
  - >-
    Add `paths` to Hook, as the model refuses unknown keys. The event has `cwd` and `tool_input`,
    which is enough to work out the file.
  - >-
    os.path.normpath(os.path.join(cwd, path)) is HOOK_FILE, and os.path.relpath of that
    is what the patterns see.
solution:
  - old: |2
          matcher: str = ""
    new: |2
          matcher: str = ""
          paths: list[str] = []
  - old: def hook_variables(
    new: |-
      def event_file(event: Json) -> str:
          """The absolute path that a call names, if it names one."""
          path = event.get("tool_input", {}).get("path")
          return os.path.normpath(os.path.join(event["cwd"], path)) if path else ""


      def wants_call(hook: Hook, event: Json) -> bool:
          """Whether a hook is for this call's tool, and for its file."""
          if not hook.matches(event["tool_name"]):
              return False
          file = event_file(event)
          if not file:
              return not hook.paths
          name = os.path.relpath(file, event["cwd"])
          return any(fnmatchcase(name, pattern) for pattern in hook.paths or ["*"])


      def hook_variables(
  - old: |2
          for name, texts in choices.items():
    new: |2
          env["HOOK_FILE"] = event_file(event)
          for name, texts in choices.items():
  - old: or hook.matches(event["tool_name"])
    new: or wants_call(hook, event)
why: |
  The path is tidied before it is matched, so `./` or `..` does not slip past a pattern. It
  reaches the hook as a variable and not as part of the command, so the shell never runs a file's
  name. Links are not followed here: to protect a file, use a permission rule.
