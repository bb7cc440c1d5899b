title: The folder next door
task: |
  You run this `code.py` in `~/app`. It is rightly refused `../notes.md` and `/etc/hosts`. Then you
  find that it has used `write_file` on your backup in `~/app-old`. Find out how, and stop it.
hints:
  - What does `~/app-old` have in common with the workspace that `/etc` does not?
  - Every file tool starts in `safe_path`. Does it compare folders, or text?
  - '`"/home/ada/app-old".startswith("/home/ada/app")` is true. `Path.is_relative_to` compares whole names.'
starter:
  - old: "inside = target.is_relative_to(agent.workspace)"
    new: "inside = str(target).startswith(str(agent.workspace))"
fails: test_no_tool_leaves_the_workspace
why: |
  As text, a folder's name is a prefix of every longer name beside it. The check looks right, and
  refuses the paths that people try first. Compare paths as paths, after resolving them.
