title: Forget a note
task: |
  A wrong note reaches every later conversation, and the agent can only add more. Add
  `forget(text)`. The tests require:

  - It removes the one line of `.agent/MEMORY.md` that contains `text`, in any letter case, and
    quotes that line in its result. Every other byte stays.
  - If several lines match, nothing changes, and the error quotes them. But if `text` is the whole
    of a note, less its `- `, that note is the one, and any copies of it go too.
  - No match, no file or a blank `text` is an error that changes nothing.
  - Unlike `remember`, it needs permission, as it can delete what a person wrote. The rule
    `forget` allows it.
hints:
  - >-
    What does remember do so that two agents lose no note, and so that a person's line
    endings stay?
  - >-
    Under the same lock, read with read_exact, split into lines that keep their endings,
    and write with write_atomic.
  - >-
    Reduce each line to its wording: no bullet, no ending, folded case. Collect the set
    of wordings that contain the text, and go on only if the text is one of them or the
    set has one member.
solution:
  - old: def load_file(
    new: |-
      @tool
      def forget(agent: Agent, text: Words) -> str:
          """Delete a saved note that is wrong or out of date. Give words that only that note has."""
          path = agent.session.root / MEMORY_FILE
          with folder_lock(agent.session, ".agent"):
              notes = read_exact(path) if path.exists() else ""
              lines = re.findall(r"[^\n]*\n|[^\n]+", notes)
              found = _one_note(lines, _wording(text))
              write_atomic(path, "".join(line for line in lines if line not in found))
          return f"Forgot: {found[0].strip()}"


      def _one_note(lines: list[str], wanted: str) -> list[str]:
          """The line that these words pick out, with any copies of it. It never guesses."""
          found = [line for line in lines if wanted in _wording(line)]
          if not wanted or not found:
              raise ToolError(f"No note has those words. Read {MEMORY_FILE} to see the notes.")
          exact = [line for line in found if wanted == _wording(line)]
          if len(found) > 1 and not exact:
              raise ToolError(f"Several notes match. Give the whole of one:\n{''.join(found)}")
          return exact or found


      def _wording(note: str) -> str:
          """A note without its bullet, its line ending or its letter case."""
          return note.strip("\ufeff- \t\r\n").casefold()


      def load_file(
why: |
  Like `edit_file`, it refuses to guess between two matches, and its error gives the model what it
  needs to try again. Asking for permission takes no code, because the gate's last word is "ask".
  The old note stays in this conversation's system prompt until that is next rebuilt.
