title: List skills always, and load them on request
task: |
  Start from s06's `code.py` and add skills. The tests require:

  - Skills are `skills/*/SKILL.md` and `.claude/skills/*/SKILL.md`, with the file's name in any
    letter case. The system prompt has a line that ends in `NAME: DESCRIPTION` for each, and none
    of the body. It does not change when a skill is loaded. The lesson's two skills add at most
    200 tokens.
  - `name` and `description` come from the YAML front matter. They default to the folder's name
    and the body's first paragraph.
  - These all load: no front matter or an empty one, `description: Use when: x`,
    `argument-hint: [a] [b]`, `description: no` (as that word), a `>` or `|` block (as one line),
    `---` in a value or in the body, keys in any letter case, a byte order mark, a blank line
    before the first `---`, a space after a `---`, and CRLF.
  - `description: Fix issue #12 first` loads whole, and so does front matter below an HTML or `#`
    comment, or else the file's path is on stderr. A comment after a name, a flag or a quoted value
    is still a comment, and a heading above a horizontal rule is part of the body.
  - These are skipped, with their path on stderr, and the others load: an empty file, one that is
    not UTF-8, front matter with no closing `---`, with an unclosed quote, or that is a list.
  - A `SKILL.md` that links to a file that is not Markdown never reaches the model. Nor does any
    text of one that a `Read` rule denies, and loading that skill is an error.
  - `load_skill(name)` needs no permission, even in `plan` mode. It returns the whole body, without
    the front matter, and the absolute path of the skill's folder. An unknown name, such as
    `../deploy/x`, is an error that lists the known ones straight after `from: `.
  - A skill with `disable-model-invocation: true` is not listed and cannot be loaded. The key may
    have underscores, and the value may be `Yes`.
  - `read_file` can read the files beside a skill, even where a link takes them outside the
    workspace. `write_file` cannot write there.
hints:
  - >-
    What does the model need in every request to know that a skill exists, and what can
    wait?
  - >-
    Scan the folders once, in start_session, into a dict by name. load_skill then looks
    a name up, and never builds a path from it.
  - >-
    Cut the front matter at the first two `---` lines, and parse it with yaml.BaseLoader
    so that values stay strings. First quote the values that are prose, such as a description.
fails: test_an_unknown_skill_names_the_known_ones
why: |
  A skill costs one line in each request until it is needed. Its body then arrives as a tool
  result, so the system prompt never changes. Most of the code is there to read files as people
  really write them.
