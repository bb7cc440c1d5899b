title: A command that no rule allows
task: |
  Your settings allow one thing, `Bash(git status:*)`. This `code.py` asks before `make`, and before
  `git status && make`, as it should. But it ran `rm "$PWD/notes.txt"` with no question, and your
  notes are gone.

  Find out why, and repair it.
hints:
  - >-
    What does read_command make of a line with a variable in it?
  - >-
    Follow that Script through _uncovered. What does _covers conclude from the list that
    comes back?
  - >-
    An empty list means that the command may run. A line that is not understood, or that
    has no commands, must come back whole, as one uncovered part.
starter:
  - old: |2
          if not script.understood or not script.commands:
              return [command]
          parts = [" ".join(words) for words in script.commands if not _is_free(agent, script, words)]
    new: |2
          commands = script.commands if script.understood else []  # no rule may match a guess
          parts = [" ".join(words) for words in commands if not _is_free(agent, script, words)]
fails: test_a_rule_that_spells_out_a_whole_line_allows_that_line_alone
why: |
  A line that was not understood had no parts, so none of its parts lacked a rule. The gate let
  through exactly the lines that it could not check. Whenever "every item passes" grants something,
  also require that there is an item.
