title: Put a gate in front of every tool call
task: |
  Start from s02 and add permissions. The tests require:

  - `--permission-mode` takes `default`, `acceptEdits`, `plan` or `bypassPermissions`, and wins
    over `permissions.defaultMode` in the settings. With no rule, the lesson's table of modes
    decides. `plan` beats an allow rule.
  - Rules come from `permissions.deny`, `.ask` and `.allow` in `.claude/settings.json` and
    `.claude/settings.local.json`. Deny beats ask, and ask beats allow, across both files.
    `bypassPermissions` skips ask rules, but not deny rules. A refusal is an error result.
  - `Bash(touch:*)` and `Bash(touch *)` cover `touch` with any arguments, but not `touchy`. A rule
    that spells out a whole line allows that line. Otherwise every part of a line must be allowed,
    and a line with a substitution, a redirection, a comment, an escape or braces asks.
  - A denied program is denied anywhere in a line: behind `A=b`, `timeout 5`, `xargs`, `bash -c`,
    `then`, quotes or a path, or inside `$(...)`. As an argument, as in `grep rm notes.txt`, it is
    not.
  - `Read` governs the three readers, and `Edit` or `Write` both writers. Paths are written as in
    `.gitignore`, and may start with `/`, `./`, `//` or `~/`. In a deny rule, `keys/**` matches at
    any depth. An allow must cover both a link and its target, and a deny either.
  - A file that `Read` denies cannot be edited, and `grep` leaves it out. Reading `.env` asks. So
    does a write to `.env`, `.hooks.json`, `.mcp.json`, `.claude/`, `.agent/` or `.git/`, in any
    letter case, whatever the allow rules say.
  - Broken settings exit 1 before any request, and name the file and the line, key or rule.
    UTF-16, a byte order mark and keys in any letter case all work.
  - With no terminal, a question is a no. On a terminal, show the command or the diff, then a line
    with `Allow`. The answer is `y`, `n REASON` (the model gets the reason), or `a` or `always`.
    That saves a rule for this call alone, such as `Bash(touch twice)`, and keeps the other keys
    of the local settings.
hints:
  - >-
    Which one function does every call pass through, and what does it already do with
    a ToolError?
  - >-
    Write decide() first, with modes and no rules, and call it after validate(). Then
    add covered(agent, verdict, name, inputs), and leave the question on the terminal
    for last.
  - >-
    Split commands in two ways. For allow, accept a small grammar of words, plain quotes
    and operators, and give no parts for anything else. For deny, split roughly, peel
    off wrappers, and let any one guess match.
fails: test_deny_beats_ask_beats_allow_across_files
why: |
  One function gives the verdict, and its last word is "ask", so a new tool is safe until you
  decide otherwise. Allow and deny read a command differently because their mistakes differ in
  cost: a wrong refusal costs one round, and a wrong allow runs the command.
