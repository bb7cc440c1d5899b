title: List the files that come with a skill
task: |
  `load_skill` names the skill's folder, so the model spends a round to see what is in it. Put the
  list in the result. The tests require:

  - After the body, each file in the skill's folder, at any depth, has a line such as
    `- scripts/check.sh`. The names are sorted and relative to that folder. The skill's own
    `SKILL.md` is left out.
  - At most 20 files are named. If there are others, a last line counts them: `and 5 more`.
  - A file that `read_file` could not open unasked is neither named nor counted. That covers a
    link to somewhere else, but not the files of a skill whose whole folder is a link.
  - No file's content is sent, and the system prompt has none of the names.
hints:
  - >-
    Which function of s02 lists what is under a folder, and which of s03 says whether
    a file may be read?
  - >-
    Build the list in load_skill, which has the agent. The folder is
    skill.path.parent.resolve(), as it may be a link.
  - >-
    Keep each name from _project_names whose file readable_path accepts, and for which
    decide(agent, "read_file", {"path": str(file)}) is "allow". Then slice off the first 20.
solution:
  - old: |
      MAX_DESCRIPTION_CHARS = 1024
    new: |
      MAX_SKILL_FILES = 20
      MAX_DESCRIPTION_CHARS = 1024
  - old: def _markdown_files(
    new: |-
      def skill_files(agent: Agent, skill: Skill) -> str:
          """A line for each file that comes with a skill, if the model may read it."""
          folder = skill.path.parent.resolve()
          others = [name for name in _project_names(folder) if name != skill.path.name]
          names = [name for name in others if may_read(agent, folder / name)]
          listing = "".join(f"\n- {name}" for name in names[:MAX_SKILL_FILES])
          hidden = len(names) - MAX_SKILL_FILES
          return f"{listing}\nand {hidden} more" if hidden > 0 else listing


      def may_read(agent: Agent, file: Path) -> bool:
          """Whether read_file could open this file without a question."""
          with suppress(ToolError):  # a link can lead out of the skill's folder
              readable_path(agent, str(file))
              return decide(agent, "read_file", {"path": str(file)}) == "allow"
          return False


      def _markdown_files(
  - old: |2
          return skill.instructions()
    new: |2
          return skill.instructions() + skill_files(agent, skill)
why: |
  This adds a step between the body and the files: their names, and only once the skill is in use.
  The cap keeps a skill with a thousand files from filling the history, and the count tells the
  model that the list is not whole.
