"""Putting a session together. No mechanism registers itself: this file lists them all, in order."""

import os
from argparse import Namespace
from concurrent import futures
from contextlib import ExitStack
from pathlib import Path

from oneloop.agent.app import commands
from oneloop.agent.app.loader import add_declarations, set_up_extensions
from oneloop.agent.app.models import saved_choice, set_up_model
from oneloop.agent.app.powers import settle_trust
from oneloop.agent.app.stopping import hang_up
from oneloop.agent.base.env import current_settings, number_setting, user_file
from oneloop.agent.base.project import project_root
from oneloop.agent.context.command_files import fill_command
from oneloop.agent.context.compaction import token_limit_setting
from oneloop.agent.context.kept import keep_plan
from oneloop.agent.context.prompt import system_prompt
from oneloop.agent.context.skills import load_skills
from oneloop.agent.core.cost import Meter
from oneloop.agent.core.events import FrontEnd
from oneloop.agent.core.questions import answer_questions
from oneloop.agent.core.seams import Seams
from oneloop.agent.core.state import Agent, Profile, Session
from oneloop.agent.core.transcript import Transcript
from oneloop.agent.core.unsupported import Understood, unsupported
from oneloop.agent.hooks.config import load_hooks
from oneloop.agent.hooks.notes import take_notes
from oneloop.agent.loop.calls import run_in_order
from oneloop.agent.model.fields import OptionalFields, follow_fit, send_with_fields
from oneloop.agent.model.providers import new_client
from oneloop.agent.model.retry import Backoff
from oneloop.agent.permissions.rules import add_rules, is_banned, rule_list
from oneloop.agent.permissions.settings import SETTINGS_FILES, load_permissions
from oneloop.agent.team import (
    claims,
    finding_work,
    mail,
    plans,
    roster,
    subagents,
    tasks,
    teammates,
    worktrees,
)
from oneloop.agent.tools import (
    bash,
    files,
    git_logins,
    jobs,
    notes,
    printed,
    schedules,
    search,
    shell_folder,
    skills,
    todos,
)
from oneloop.agent.tools.mcp import connect_servers
from oneloop.agent.tools.mentions import expand_prompt

MAX_WORKERS = 200  # commands and hooks at once

# The model is told of them in this order. In another, a resumed conversation would lose its
# thinking and its cache.
TOOLS = [
    bash.bash,
    files.read_file,
    files.write_file,
    files.edit_file,
    search.glob,
    search.grep,
    todos.todo_write,
    subagents.task,
    skills.load_skill,
    notes.remember,
    tasks.create_task,
    tasks.list_tasks,
    tasks.claim_task,
    tasks.complete_task,
    tasks.release_task,
    worktrees.create_worktree,
    worktrees.remove_worktree,
    worktrees.keep_worktree,
    teammates.spawn_teammate,
    mail.send_message,
    plans.request_plan,
    plans.submit_plan,
    plans.review_plan,
    teammates.request_shutdown,
    bash.stop_background,
    schedules.schedule_cron,
    schedules.list_crons,
    schedules.cancel_cron,
]


def start_session(
    options: Namespace,
    frontend: FrontEnd,
    cleanup: ExitStack,
    folder: Path,
    env_file: Path | None = None,
) -> Session:
    """Set up what the agents share. Whatever must be ended is left with `cleanup`."""
    session = bare_session(options, frontend, cleanup, folder, env_file)
    if not frontend.live:  # a terminal does this once its prompt is up
        session.client.warm_up()  # which goes on while we read the folder
    settle_trust(session, options)
    _read_the_folder(session, options)
    set_up_model(session, options)
    set_up_extensions(session, options)
    for each in options.tools:
        session.tools.add(each)
    connect_servers(session, options.mcp_servers)
    return session


def bare_session(
    options: Namespace,
    frontend: FrontEnd,
    cleanup: ExitStack,
    folder: Path,
    env_file: Path | None = None,
) -> Session:
    """A session that has taken nothing from its folder, and so can say what trust would mean."""
    client = new_client(cleanup, env_file, current_settings())
    session = Session(
        root=project_root(folder.resolve()),
        start=folder.resolve(),
        cleanup=cleanup,
        client=client,
        frontend=frontend,
        seams=standard_seams(),
        workers=cleanup.enter_context(futures.ThreadPoolExecutor(MAX_WORKERS)),
        model="",  # until set_up_model
        bash_timeout=number_setting("AGENT_BASH_TIMEOUT", bash.BASH_SECONDS),
        token_limit=token_limit_setting(),
        env_file=env_file,
        meter=Meter(budget=options.max_budget_usd),
    )
    session.id = options.new_id or session.id
    follow_fit(session, client.fit)
    _add_mechanisms(session, options)
    add_declarations(session, options.extensions)
    return session


def standard_seams() -> Seams:
    """How the mechanisms join the loop, before any extension has a say."""
    return Seams(
        expand_prompt=expand_prompt,
        fill_command=fill_command,
        send=send_with_fields,
        run_each=run_in_order,
        launch=shell_folder.launch_reporting,
        saved=[
            todos.saved_todos,
            claims.saved_claims,
            roster.saved_team,
            jobs.saved_jobs,
            saved_choice,
        ],
        recaps=[
            todos.todos_recap,
            claims.claims_recap,
            teammates.team_recap,
            shell_folder.folder_recap,
        ],
        keepers={skills.load_skill.name: skills.keep_skill, plans.submit_plan.name: keep_plan},
        finishers=[git_logins.mask_git_logins, printed.note_printed_files],
        turn_starts=[schedules.lift_ceiling],
        wakers=[jobs.has_finished_jobs, mail.has_mail],
        outlooks=[jobs.jobs_outlook, finding_work.team_outlook],
    )


def _add_mechanisms(session: Session, options: Namespace) -> None:
    """Give a session the built-in tools, commands, news and conditions."""
    for each in TOOLS:
        session.tools.add(each)
    session.commands = {each.name: each for each in commands.COMMANDS}
    session.news = [
        answer_questions,
        teammates.team_news,
        mail.deliver_mail,
        todos.todo_reminder,
        jobs.job_results,
        shell_folder.folder_news,
        schedules.consume_cron_queue,
        take_notes,
    ]
    session.gate.conditions = [
        plans.check_teammate_plan,
        claims.check_workspace,
        bash.check_nothing_sent_away,
        shell_folder.check_folder,
    ]
    session.state.put(OptionalFields())
    session.state.put(Backoff())  # made now, so that a mistake in a setting stops the start
    session.state.put(jobs.Jobs())
    session.cleanup.callback(teammates.end_team, session)
    session.cleanup.callback(hang_up, session)  # just before, so that none waits on the model


def _read_the_folder(session: Session, options: Namespace) -> None:
    """Load the rules, hooks, skills and schedules, as far as the folder is trusted."""
    load_permissions(session, options.permission_mode)
    for verdict, values in (("allow", options.allowedTools), ("deny", options.disallowedTools)):
        texts = (text for value in values for text in rule_list(value))
        add_rules(session, verdict, texts, "the command line")
    _warn_of_unread_files(session)
    load_hooks(session)
    load_skills(session)
    session.state.put(schedules.Scheduler(session))


def _warn_of_unread_files(session: Session) -> None:
    """Name the files that Claude Code would read here, and we do not."""
    above = [folder for folder in session.root.parents if folder != Path.home()]
    paths = [folder / SETTINGS_FILES[0] for folder in above]
    if ".claude/rules" not in session.state[Understood]:
        paths += [folder / ".claude" / "rules" for folder in session.project_folders]
        paths.append(user_file("rules"))
    unsupported(
        session, "Claude Code's files", (str(path) for path in paths if os.path.exists(path))
    )


def new_lead(session: Session, options: Namespace) -> Agent:
    """Make the agent that the user talks to."""
    tools = []
    for each in session.tools.values():
        if each.is_for("lead") and not is_banned(session, each):
            limits = bash.time_limits(session) if each.shell else ""
            tools.append(each.definition() | {"description": each.description + limits})
    profile = Profile(role=options.append_system_prompt, max_rounds=options.max_turns)
    lead = Agent("lead", session, session.start, tools, profile)
    lead.system = system_prompt(lead)
    lead.transcript = Transcript(session)
    return lead
