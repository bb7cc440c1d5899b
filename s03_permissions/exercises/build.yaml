title: Put a gate in front of every tool call
task: |
  Start from s02's `code.py` and add permissions. The tests require:

  - `--permission-mode` takes `default`, `acceptEdits`, `plan` or `bypassPermissions`, and wins over
    `permissions.defaultMode` in either settings file. With no rule, `read_file`, `glob` and `grep`
    run in every mode, and the rest ask. But `acceptEdits` allows the two writers,
    `bypassPermissions` allows everything, and `plan` denies the rest, even against an allow rule.
  - Rules come from `permissions.deny`, `.ask` and `.allow` in `.claude/settings.json` and
    `.claude/settings.local.json`. Deny beats ask, and ask beats allow, across both files.
    `bypassPermissions` skips ask rules, but not deny rules. A refusal is an error result.
  - `Bash(touch:*)` and `Bash(touch *)` cover `touch` with any arguments, or none, but not `touchy`.
    `Bash(make test)` does not cover `make test all`. A bare `Bash` or `Edit` covers every call.
  - A rule that spells out a whole line, such as `Bash(echo * 2>&1)`, allows that line alone.
    Otherwise every part must be allowed. Parts end at `;`, `&`, `|` or a newline outside quotes,
    and empty ones do not count. A line with a substitution (in double quotes too), a redirection, a
    comment, an escape, braces, an open quote or a carriage return asks. `Bash(git status:*)` does
    not cover `PATH=. git status` or `'git status'`.
  - A denied program is denied anywhere in a line: behind `A='b c'`, `timeout 5`, `xargs`,
    `bash -c`, `then`, `>/dev/null`, a backslash, quotes or a path, inside `(...)` or `$(...)`, or
    split by a backslash and a newline. `grep rm notes.txt`, `echo 'a; rm b'` and `rmdir` are not
    `rm`.
  - `Read` governs the three readers, and `Edit` or `Write` both writers. Paths are written as in
    `.gitignore`, and may start with `/`, `./`, `//` or `~/`. In a deny rule, `keys/**` matches at
    any depth. In an allow rule it matches only at the top. `..` is resolved first. An allow must
    cover both a link and its target, and a deny either.
  - A file that `Read` denies cannot be edited, or named to `grep`, and a wider `grep` leaves it
    out. Reading `.env` asks, so `grep` leaves that out too. A write to `.env`, `.hooks.json`,
    `.mcp.json`, `.claude/`, `.agent/` or `.git/` asks, in any letter case or through a link, even
    with an allow rule or `acceptEdits`.
  - Broken settings exit 1 before any request, and name the file and the fault on stderr: `line 2`
    for bad JSON, the key if it is repeated or not a list, or a rule such as `Bash(rm`. UTF-16, a
    byte order mark, a no-break space in a rule, and keys and tool names in any letter case all
    work. Unknown keys, and rules for tools that we lack, do no harm.
  - With no terminal, a question is a no, and no piped line is taken for the answer. On a terminal,
    show the command, with ESC spelled `\x1b`, or a unified diff, then a line with `Allow`. The
    answer is `y`, `n REASON` (the model gets the reason), or `a` or `always`. That allows this call
    from now on: it adds a rule such as `Bash(touch twice)` to `allow` in the local settings, and
    changes nothing else there. A `*` or `[` in the call must not become a wildcard: escape it in a
    path, and save no rule for a command with `*`.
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
