title: A skill that vanished
task: |
  Your `deploy` skill worked until you added a second part to its instructions, below a horizontal
  rule. You did not touch the front matter. Now the model no longer knows of the skill, and at
  start-up a warning says that the file was skipped, with an error from YAML.

  The file is good Markdown. Find the fault in the loader, and repair it.
hints:
  - >-
    Why would YAML see any of the instructions? Print the text that front_matter hands
    to it.
  - >-
    A horizontal rule is a line of `---`. The file now has three such lines. At which
    does the match end?
  - >-
    `.*` takes as much as it can. Make it `.*?`, so that it stops at the first closing
    line.
starter:
  - old: \n(.*?)^---[ \t]*$
    new: \n(.*)^---[ \t]*$
fails: test_a_horizontal_rule_in_the_body_is_part_of_the_body
why: |
  A greedy `.*` ran to the last `---` in the file, so part of the body was parsed as YAML. With
  exactly two such lines, greedy and lazy give the same match, which is why every simple skill
  worked. Test a parser on content that holds its own delimiter.
