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
    `Bash(make test)` does not cover `make test all`. A bare `Bash` or `Edit` covers every call, and
    `*` in a deny or ask rule every tool. A tool that is denied outright is not offered. One string
    may hold two rules, parted by a comma or a space outside their brackets.
  - A rule that spells out a whole line, such as `Bash(echo * 2>&1)`, allows that line alone.
    Otherwise every command in the line must be allowed, and a denial names just those that are not.
    These need no more rules: `2>&1`, `>&2`, a redirect to `/dev/null`, `cd` within the workspace, a
    comment, a continued line, `HEAD^`, `HEAD~0`, `"x$"`, `"a\|b"`, and a commit message in
    `"$(cat <<'EOF'` ... `)"`, which is only text, to deny rules too. A redirect to a file counts as
    an edit of it, after any `cd`.
  - A line asks if it has any other substitution (in double quotes too), a variable, `{a,b}`,
    `[[ ]]`, an open quote or a carriage return. `Bash(git status:*)` does not cover
    `PATH=. git status` or `'git status'`. A parser can take a second command for an argument, with
    no error: `true =~` and a newline, or `true;\ #` and a tab, must hide nothing that follows.
  - A deny or ask rule sees its program anywhere in a line: behind `A='b c'`, `then`, `>/dev/null`,
    a backslash, quotes or a path, inside `(...)` or `$(...)`, or split by a backslash and a newline.
    It sees through `timeout`, `env`, `xargs`, `eval`, `find -exec` or `-execdir` and nested `sh -c`
    or `bash -c`, whatever their options, and finds `git push` in `git -C . push`. But
    `grep rm notes.txt`, `bash -c 'echo rm'`, `echo 'a; rm b'`, `find . -name rm` and `rmdir` are
    not `rm`, and `git stash push` is not `git push`.
  - `Read` governs the three readers, `Grep` or `Glob` that one, and `Edit` or `Write` both writers.
    Paths are written as in `.gitignore`, and may start with `/`, `./`, `//` or `~/`. In a deny rule,
    `keys/**` matches at any depth, and a folder may be named through a link. In an allow rule it
    matches only at the top. `..` is resolved first. An allow must cover both a link and its target,
    and a deny either.
  - A file that `Read` denies cannot be edited, or named to `grep`, and a wider search leaves out
    what its rules deny. The file is also closed to redirects, and to `cat`, `head`, `tail` and
    `grep` in a command. One that `Edit` denies is closed to redirects that write.
  - Reading `.env` or `.env.*` asks, so `grep` leaves those out too, but `.env.example` is free. A
    write to those, `.envrc`, `.husky/`, `.hooks.json`, `.mcp.json`, `.claude/`, `.agent/`, `.git/`
    or the folder in git's `core.hooksPath` asks, in any letter case or through a link, even with an
    allow rule or `acceptEdits`.
  - Broken settings exit 1 before any request, and name the file and the fault on stderr: `line 2`
    for bad JSON, the key if it is not a list or is repeated (as `deny` and `Deny`, or `defaultMode`
    and `default_mode`), or a rule such as `Bash(rm`. UTF-16, a byte order mark, a no-break space in
    a rule, and keys and tool names in any letter case all work. Unknown keys, and rules for tools
    that we lack, do no harm.
  - With no terminal, a question is a no, and no piped line is taken for the answer. On a terminal,
    show the command, with ESC spelled `\x1b`, or a unified diff, then a line with `Allow` that
    offers `always`. The answer is `y`, `n REASON` (the model gets the reason), or `a` or `always`.
    If the file changes while the question is open, the call fails.
  - For a command, "always" adds rules to `allow` in the local settings, and changes nothing else
    there. Each uncovered command gets a prefix, which the question shows: `Bash(touch twice:*)`,
    `Bash(git tag:*)`, `Bash(make test:*)`, `Bash(python -m pytest:*)`. For a shell, a wrapper,
    `python -c` or a substitution, save the exact line, and for `rm *.tmp` nothing. For an edit,
    save nothing, and act as `acceptEdits` for the rest of this conversation.
hints:
  - >-
    Which one function does every call pass through, and what does it already do with
    a ToolError?
  - >-
    Write decide() first, with modes and no rules, and call it in _prepare, after validate().
    Then add covered(agent, verdict, name, inputs), and leave the question on the terminal
    for last.
  - >-
    Parse a line once, with tree-sitter-bash, into its commands, the files of its redirects,
    and whether you understood all of it. An allow needs all of it understood and covered.
    For deny, also try each tail of a wrapper, and let any one guess match.
fails: test_deny_beats_ask_beats_allow_across_files
why: |
  One function gives the verdict, and its last word is "ask", so a new tool is safe until you
  decide otherwise. Allow and deny read a command differently because their mistakes differ in
  cost: a wrong refusal costs one round, and a wrong allow runs the command.
