"""Finding skills. Each gets a line in the system prompt, and `load_skill` gives the rest."""

import re
from dataclasses import dataclass
from pathlib import Path

from oneloop.agent.base.env import user_file
from oneloop.agent.base.files import find_files
from oneloop.agent.base.messages import Json
from oneloop.agent.base.text import one_line
from oneloop.agent.context.markdown import markdown_files, short_description
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.core.workspace import in_project
from oneloop.agent.permissions.policy import file_covered

SKILL_FOLDERS = ["skills", ".claude/skills"]


@dataclass(eq=False, repr=False)
class Skill:
    """A SKILL.md, of which only the front matter is held until the model asks for the rest."""

    path: Path
    description: str
    fields: Json

    def for_model(self) -> bool:
        return str(self.fields.get("disable-model-invocation")).lower() not in ("true", "yes")


class Skills(dict[str, Skill]):
    """A session's skills, by name."""

    def offered(self) -> dict[str, Skill]:
        return {name: skill for name, skill in self.items() if skill.for_model()}


def load_skills(session: Session) -> None:
    """Find the project's skills and the user's own, which win."""
    folders = [*in_project(session, SKILL_FOLDERS), user_file("skills")]
    session.state.put(find_skills(session, folders))


def find_skills(session: Session, folders: list[Path]) -> Skills:
    """The skills in these folders. Of two with one name, the later wins."""
    found = Skills()
    for path, fields, body in markdown_files(session, folders, "*/SKILL.md"):
        name = one_line(str(fields.get("name") or path.parent.name))
        description = str(fields.get("description") or re.split(r"\n\s*\n", body)[0])
        found[name] = Skill(path, short_description(session, path, description), fields)
    return found


def skill_directory(agent: Agent) -> str:
    """A line for each skill, but for those that a rule keeps from this agent."""
    lines = ""
    for name, skill in agent.session.state[Skills].offered().items():
        if not file_covered(agent, "deny", "read_file", skill.path):
            lines += f"\n- {name}: {skill.description}"
    return f"Skills, for load_skill:{lines}" if lines else ""


def linked_skills(session: Session) -> list[Path]:
    """The folders of the project's skills that lie outside it."""
    files = (
        path
        for folder in in_project(session, SKILL_FOLDERS)
        for path in find_files(folder, "*/SKILL.md")
    )
    return [path.parent for path in files if not path.parent.resolve().is_relative_to(session.root)]


def skill_places(session: Session) -> list[Path]:
    """The real folders that may be read for the skills' sake: their own, and what they share."""
    folders = {skill.path.parent for skill in session.state[Skills].values()}
    if not session.gate.trusted:
        folders -= set(linked_skills(session))
    # Skills share files, as in skills/_shared. A project's link to its folder of skills opens none.
    holders = {folder.parent for folder in folders}
    shared = {each for each in holders if each == user_file("skills") or each == each.resolve()}
    return [folder.resolve() for folder in folders | shared]
