"""A teammate's life: it is started, works, reports, waits for more, and ends."""

import secrets
import threading
import time
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from oneloop.agent.base.errors import AgentError, ToolError
from oneloop.agent.base.process import POLL_SECONDS
from oneloop.agent.base.shells import Shells
from oneloop.agent.context.prompt import system_prompt
from oneloop.agent.core.limits import check_shutdown
from oneloop.agent.core.state import Agent, Profile, Session
from oneloop.agent.core.tool import tool
from oneloop.agent.core.transcript import Transcript
from oneloop.agent.core.translation import calls_in
from oneloop.agent.loop.news import deliver_news, has_news
from oneloop.agent.loop.turn import agent_loop
from oneloop.agent.permissions.modes import Restraint
from oneloop.agent.team.board import load_task
from oneloop.agent.team.claims import Claims, move_to
from oneloop.agent.team.finding_work import assign, has_work, join_own_task, own_task, wait_for_work
from oneloop.agent.team.mail import post
from oneloop.agent.team.plans import ask_for_plan
from oneloop.agent.team.roster import Team, Teammate, find_teammate, team_of, teammates
from oneloop.agent.team.tasks import release_task
from oneloop.agent.tools.jobs import Background, stop_jobs

MAX_TEAMMATES = 8
MAX_TEAMMATE_NAME_CHARS = 32
EXIT_SECONDS = 3  # how long a closing session waits for its teammates
_WITH_NO_WORD = "quiet"  # a dismissal of which the lead need not hear
_NAME = rf"^[A-Za-z][A-Za-z0-9_-]{{0,{MAX_TEAMMATE_NAME_CHARS - 1}}}$"


@tool(harmless=True, lead_only=True)
def spawn_teammate(
    agent: Agent,
    name: Annotated[str, Field(pattern=_NAME)],
    prompt: str,
    require_plan: bool = True,
) -> str:
    """Start a teammate that works beside you, claims tasks by itself and reports by mail."""
    team = team_of(agent).mates
    if name.lower() in ["lead", *map(str.lower, list(team))] or len(team) >= MAX_TEAMMATES:
        raise ToolError(f"That name is taken, or the team is at its limit of {MAX_TEAMMATES}.")
    mate = _new_teammate(agent, name)
    item = own_task(mate.agent)
    if item and item.worktree:  # first, so that even the system prompt names that folder
        move_to(mate.agent, item.worktree)
    mate.agent.system = system_prompt(mate.agent)
    request = ask_for_plan(mate) if require_plan else ""
    assign(mate, f"{prompt}\n\n{request}".strip() or "Wait for work.")
    join_own_task(mate, item)
    where = f" in {mate.agent.workspace}" if item else ""
    mate.thread = threading.Thread(target=run_teammate, args=[mate], daemon=True)
    team[name] = mate
    mate.thread.start()
    return f"Started {name}{where}. Its mail will wake you, so end your turn rather than wait."


@tool(harmless=True, lead_only=True)
def request_shutdown(agent: Agent, teammate: str) -> str:
    """End a teammate after its current step. Its tasks are released."""
    mate = find_teammate(agent, teammate)
    mate.agent.dismissed = mate.agent.dismissed or f"req_{secrets.token_hex(4)}"
    team_of(agent).set_status(mate, "leaving")
    return f"Asked {teammate} to shut down: {mate.agent.dismissed}"


def _new_teammate(lead: Agent, name: str) -> Teammate:
    """Make a teammate, with the lead's tools less those for leading."""
    session = lead.session
    tools = [each for each in lead.tools if session.tools[each["name"]].is_for("teammate")]
    tools += [each.definition() for each in session.tools.values() if each.teammates_only]
    role = f"You are {name}, on a team. When you end a turn, your words go to the lead."
    agent = Agent(name, session, session.start, tools, Profile("teammate", role, f"    [{name}] "))
    agent.state.put(Restraint(session.gate.ceiling))  # it can outlast the schedule that starts it
    log = f"teammates/{session.id}-{name}-{secrets.token_hex(2)}.jsonl"
    agent.transcript = Transcript(session, log)  # never resumed, but it keeps what it was told
    return Teammate(agent, lead)


class KnownNames(set[str]):
    """The teammates of whom an agent has been told."""


def team_news(agent: Agent) -> str:
    """Tell a teammate who the others are, at first and whenever one has joined."""
    names = _other_names(agent)
    if names <= agent.state[KnownNames]:
        return ""
    agent.state[KnownNames].update(names)
    return team_recap(agent)


def team_recap(agent: Agent) -> str:
    """The same, to stand beside a summary."""
    names = ", ".join(sorted(_other_names(agent)))
    return names and f"<team>Besides the lead, send_message reaches: {names}.</team>"


def _other_names(agent: Agent) -> set[str]:
    """A teammate's fellows, with those whom the lead's reply is about to start."""
    mates = team_of(agent).mates
    if agent.name not in mates:
        return set()
    reply = mates[agent.name].lead.messages[-1:]
    calls = [call for entry in reply for call in calls_in(agent, entry)]
    spawns = [call["input"] for call in calls if call["name"] == spawn_teammate.name]
    coming = {each["name"] for each in spawns if isinstance(each.get("name"), str)}
    return (coming | set(mates)) - {agent.name}


def run_teammate(mate: Teammate) -> None:
    """A teammate's life: work, report to the lead, wait for more."""
    try:
        while True:
            try:
                _work_and_report(mate)
                wait_for_work(mate)
            except KeyboardInterrupt:
                _stand_by(mate)
    except Exception as error:  # whatever ends it, the lead must hear
        asked = mate.agent.dismissed
        _leave(mate, f"I shut down ({asked})." if asked else f"I failed: {error}")


def _work_and_report(mate: Teammate) -> None:
    """Run a teammate's loop, and pass its answer to the lead."""
    agent = mate.agent
    team = team_of(agent)
    with agent.state[Shells].keeping_a_spare():
        answer = agent_loop(agent) or "(I have nothing to report.)"
    held = "".join(f"\n[I still hold {task_id}.]" for task_id in sorted(agent.state[Claims].held))
    with team.changed:
        if not mate.awaits_review:  # then the plan is its report
            post(agent, "lead", answer + held)
        team.set_status(mate, "idle")


def _stand_by(mate: Teammate) -> None:
    """An interrupted teammate keeps its history and its claims, and waits for new mail."""
    agent = mate.agent
    team = team_of(agent)
    stop_jobs(agent)
    deliver_news(agent)
    with team.changed:
        team.set_status(mate, "stopped")
        while not has_news(agent):
            check_shutdown(agent)
            team.changed.wait(POLL_SECONDS)
        team.set_status(mate, "working")
        agent.interrupted.clear()


def _leave(mate: Teammate, cause: str) -> None:
    """End a teammate's jobs and claims, and then, in one step, tell the lead and go."""
    agent = mate.agent
    team = team_of(agent)
    team.set_status(mate, "leaving")
    stop_jobs(agent)
    freed = ", ".join(release_claims(agent)) or "none"
    with team.changed:
        try:
            if not agent.session.closing.is_set() and agent.dismissed != _WITH_NO_WORD:
                post(agent, "lead", f"{cause} Tasks released: {freed}.")
        except OSError:
            agent.show(f"Error: {cause}")
        finally:
            del team.mates[mate.name]


def release_claims(agent: Agent) -> list[str]:
    """Put back the tasks of a teammate that is ending, and return their ids."""
    held = sorted(agent.state[Claims].held)
    for task_id in held:
        with suppress(ToolError, AgentError, OSError):
            if load_task(agent, task_id).owner == agent.name:
                release_task(agent, task_id)
    return held


def end_team(session: Session) -> None:
    """End the teammates. One in a model call cannot be stopped, but will run no more tools."""
    session.closing.set()
    deadline = time.monotonic() + EXIT_SECONDS
    for mate in list(session.state[Team].mates.values()):
        mate.thread.join(max(deadline - time.monotonic(), 0))
        release_claims(mate.agent)


def wind_down(lead: Agent) -> None:
    """Before the lead leaves its history, dismiss the idle teammates. Refuse if work goes on."""
    team = team_of(lead)
    if lead.state[Background]:
        raise AgentError("Jobs still belong to this conversation. /jobs stop all ends them.")
    if lead.state[Claims].worktree_task:
        raise AgentError("A worktree still belongs to this conversation. Have its task released.")
    with team.changed:
        mates = teammates(lead)
        if any(map(has_work, mates)):
            raise AgentError("Teammates are still at work. Wait for them, or stop them with Esc.")
        for mate in mates:
            mate.agent.dismissed = _WITH_NO_WORD
            team.set_status(mate, "leaving")
    for mate in mates:
        mate.thread.join()
