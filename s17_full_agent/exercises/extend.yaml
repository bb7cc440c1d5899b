title: Undo an edit
task: |
  The agent has just made an edit that you do not want, in a file with other changes that are not
  committed. Add the command `/undo`. The tests require that:

  - It takes back the latest `write_file` or `edit_file`, byte for byte, and prints the file's
    name. A file that the call created is deleted. Each further `/undo` goes one change further
    back.
  - If the file has changed since that call, it is left alone, and the command says "has changed".
  - With nothing left, it says "Nothing to undo". `/help` lists it.
  - It makes no request. The next one tells the model, in new text with the file's name and the
    word "undid". Nothing earlier in the history changes.
hints:
  - >-
    What must you know about a file to put it back, and to be sure that nobody has touched
    it since? When is the last moment at which you can find that out?
  - >-
    Keep a list on the `Session` of the path, the bytes before and the bytes after. Record
    in the two tools, not in `write_atomic`, which also writes tasks and mail. `@command`
    makes a `slash_undo` function a command.
  - >-
    Let `None` stand for "there was no file". Append a reminder for the model with
    `lead.add`, or it will go on as if its edit were there.
solution:
  - old: |2
          terminal: Terminal | None = None
    new: |2
          terminal: Terminal | None = None
          changes: list[tuple[Path, bytes | None, bytes]] = field(default_factory=list)  # for /undo
  - old: def edited(
    new: |-
      def contents(path: Path) -> bytes | None:
          """A file's bytes, or None if there is no such file."""
          return path.read_bytes() if path.is_file() else None


      def write_with_undo(agent: Agent, path: Path, text: str) -> None:
          """Write a file, and record what /undo needs to put it back."""
          before = contents(path)
          write_atomic(path, text)
          agent.session.changes.append((path, before, text.encode(errors="surrogateescape")))


      def edited(
  - old: write_atomic(target, content)
    new: write_with_undo(agent, target, content)
  - old: write_atomic(target, edited(
    new: write_with_undo(agent, target, edited(
  - old: |-
      @command
      def slash_exit(
    new: |-
      @command
      def slash_undo(lead: Agent, _: str) -> str:
          """Take back the latest write_file or edit_file."""
          if not lead.session.changes:
              return "Nothing to undo."
          path, before, after = lead.session.changes.pop()
          name = relative(lead, path)
          try:
              with _owning(path):
                  if contents(path) != after:
                      return f"{name} has changed since that edit, so it is left as it is."
                  if before is None:
                      path.unlink()
                  else:
                      write_atomic(path, before.decode(errors="surrogateescape"))
          except OSError as error:
              raise AgentError(f"Cannot undo the change to {name}: {error}") from error
          lead.add("user", f"<reminder>The user undid the latest change to {name}.</reminder>")
          return f"Undid the latest change to {name}."


      @command
      def slash_exit(
why: |
  The record is made in the tools, after the gate, so a refused call leaves none, and subagents'
  edits count too. The check of the current bytes keeps `/undo` from destroying work of your own.
  What `bash` changes is not recorded, and the list ends with the process.
