title: A command that no rule allows
task: |
  Your settings allow one thing, `Bash(git status:*)`. This `code.py` asks before `make`, and before
  `git status && make`, as it should. But it ran `echo done > notes.txt` with no question, and
  your notes are gone.

  Find out why, and repair it.
hints:
  - >-
    What does split_command return for a line with a redirection?
  - >-
    Follow that value through covered(), for the verdict "allow". What is `enough` there?
  - >-
    all() of an empty sequence is True. A line with no parts must not count as covered.
starter:
  - old: |2
              return bool(parts) and enough(
                  any(command_matches(r, part) for r in rules) for part in parts
              )
    new: |2
              return enough(any(command_matches(r, part) for r in rules) for part in parts)
fails: test_a_rule_that_spells_out_a_whole_line_allows_that_line_alone
why: |
  `split_command` gives no parts for a line that it does not understand, and `all()` of nothing is
  true. So any one allow rule for `bash` let through exactly the lines that could not be checked.
  Whenever "every item passes" grants something, also require that there is an item.
