title: A tool that moves a file
task: |
  To rename a file, the model must use `mv`, which overwrites without a word and can reach outside
  the workspace. Add `move_file(source, destination)` to `code.py`, where the `@tool` decorator
  puts a function in the tables. The tests require that:

  - It moves one file with its bytes and mode, and makes the destination's folders.
  - Both paths must be inside the workspace.
  - It never overwrites. If the destination is there already, the error says "exists".
  - It refuses a source that is missing, a folder or a symlink, and a destination that ends in `/`.
  - A refusal is an error result, and changes nothing.
hints:
  - How much of `write_file` is about being a tool, and how much about writing? Which function keeps it in the workspace?
  - Write one function under `@tool`. Pass both paths through `safe_path`, and raise `ToolError` for each refusal before you make any folder.
  - "`safe_path` follows links, so ask `(agent.workspace / source).is_symlink()` yourself. Then `mkdir(parents=True, exist_ok=True)` on the new parent, and `rename`."
solution:
  - old: "def _changed_since_read("
    new: |-
      @tool
      def move_file(agent: Agent, source: str, destination: str) -> str:
          """Move or rename one file. The destination is its whole new path, which must be free."""
          old = safe_path(agent, source)
          new = safe_path(agent, destination)
          # safe_path follows a link, so `old` would be the file that the link points to.
          if not old.is_file() or (agent.workspace / source).is_symlink():
              raise ToolError(f"{source} is missing, a folder or a symlink. Use glob to find files.")
          if destination.endswith("/"):
              raise ToolError(f"{destination} names a folder. Add the file's name to it.")
          if new.exists():
              raise ToolError(f"{destination} already exists. Choose another name.")
          new.parent.mkdir(parents=True, exist_ok=True)
          old.rename(new)
          return f"Moved {source} to {destination}."


      def _changed_since_read(
why: |
  One decorated function is the whole change: the schema, the input checks and the error results
  come from the table. A tool with two paths needs `safe_path` twice, since moving a file in from
  outside leaks as much as moving one out.
