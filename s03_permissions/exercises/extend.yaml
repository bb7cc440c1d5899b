title: Let harmless redirections through
task: |
  Models often add `2>&1` or `2>/dev/null` to a command. Neither can change a file, yet you are
  asked about a command that you have allowed. In `code.py`, `split_command` accepts a small grammar
  of words, quotes and operators, with no redirection in it. Teach it these forms. The tests require:

  - An allow rule ignores `2>&1`, `>/dev/null`, `1>/dev/null` and `2>/dev/null`, with or without a
    space before `/dev/null`, in any part of a line. Each comes after a blank, and ends at a
    blank, an operator or the end of the line.
  - Any other redirection still asks, also one that only starts like these: `2>&1x`,
    `>/dev/null/x`.
  - The other parts of the line still need rules of their own.
  - Inside quotes the same characters are an argument. `Bash(echo 'a  b')` does not allow
    `echo 'a 2>&1 b'`.
hints:
  - >-
    Could you take these redirections out of the line before split_command checks it?
    What would str.replace get wrong?
  - >-
    Write a regex for the forms, with a look-behind for the blank and a look-ahead for
    what may follow.
  - >-
    To step over quotes, match `QUIET|(ATOM)` with re.sub and put back only group 1. A
    quoted string is one ATOM, so nothing inside it is tried.
solution:
  - old: ROUGH_WORD = re.compile(
    new: |-
      # Redirections that can change no file. Each must be a whole word: `2>&1x` is something else.
      QUIET = r"(?<=[ \t])(?:2>&1|[12]?> ?/dev/null)(?![^ \t\n;|&])"
      ROUGH_WORD = re.compile(
  - old: def split_command(
    new: |-
      def without_quiet(command: str) -> str:
          """Atoms are matched too, and put back, so that the scan never looks inside quotes."""
          return re.sub(f"{QUIET}|({ATOM})", lambda found: found[1] or "", command)


      def split_command(
  - old: |
      or none if any of it is outside our grammar."""
    new: |
      or none if any of it is outside our grammar."""
          command = without_quiet(command)
why: |
  The grammar grows by a few exact forms, and all else still asks. Matching `ATOM` in the same
  pass makes the scan step over a quoted string whole, so the line that is checked has the same
  arguments as the line that runs.
