title: Let an allowed command have a time limit
task: |
  You have allowed `make`, and a careful model writes `timeout 60 make`. That can do no more than
  `make`, yet you are asked, since `code.py` matches an allow rule from a command's first word.
  Teach it this one wrapper. The tests require:

  - An allow rule that covers a command also covers it behind `timeout DURATION`, in any part of a
    line. A duration is a number such as `5` or `0.5`, which may end in `s`, `m`, `h` or `d`.
  - Any other form still asks: `timeout` with an option or with no command, `./timeout`, or another
    wrapper such as `env`.
  - The command behind it, the other parts of the line and a redirect still need rules of their
    own. Deny and ask rules still win.
  - A rule that names `timeout` itself, such as `Bash(timeout 5 touch:*)`, works as before.
hints:
  - >-
    read_command has already split the line into commands, and those into words. Which
    function matches them against the allow rules?
  - >-
    Deny rules see through wrappers with _invocations, which tries every tail of a
    command. What would that allow in `timeout 5 rm echo`?
  - >-
    Write a function that takes exactly `timeout DURATION ` off the front of a part. In
    _uncovered, a part is missing only if no rule matches it in either form.
solution:
  - old: def _is_free(
    new: |-
      def _allows(rule: Rule, part: str) -> bool:
          """Whether a rule covers one simple command, as it stands or without its time limit."""
          bare = re.sub(r"^timeout [0-9]+(\.[0-9]+)?[smhd]? ", "", part)
          return command_matches(rule, part) or command_matches(rule, bare)


      def _is_free(
  - old: if not any(command_matches(rule, part) for rule in rules)]
    new: if not any(_allows(rule, part) for rule in rules)]
why: |
  The parser has already found the commands, so chains, quotes and redirects need no new code. A
  deny rule may guess where the wrapped command starts, since a wrong guess only makes a refusal. An
  allow rule has to know, so it learns one exact form, and all else still asks.
