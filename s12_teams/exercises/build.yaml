title: Put a team to work
task: |
  Start from s11's `code.py`. The lead gets `spawn_teammate(name, prompt, require_plan?)`,
  `request_plan(teammate, task)`, `review_plan(request_id, approve, feedback?)` and
  `request_shutdown(teammate)`. A teammate gets `submit_plan(request_id, plan)`, and both get
  `send_message(to, content)`. None needs permission. This is a long one, so take the list in order.
  The tests require that:

  - A teammate runs in a thread, under the same rules and hooks, with its own history, which opens
    with the prompt. It lacks `task` and the lead's tools. There are at most eight. A name cannot be
    empty, a path such as `../x`, `lead`, or another's in any letter case.
  - Each of its answers goes to the lead as a message, with "still hold task_a" if it holds that
    task. A run with one task waits while a teammate works, has a message or could claim a task. It
    spends no request on waiting, and prints only the lead's last answer.
  - Messages go through `.agent/inbox/NAME.jsonl`, as lines with `from`, `team` and `content`. They
    wake an idle reader, and arrive once and in their sender's order, even 500 each from four
    senders. An unknown reader is an error. Another team's line is not delivered, and stays in the
    file byte for byte. A torn last line stops nothing. It is removed, as delivered lines are.
  - Unless `require_plan` is false, a teammate can only read (`glob`, for one) and talk until its
    plan is approved. `bash` and `write_file` are errors, even if the gate closes while a hook runs.
    `request_plan` closes it again, and sends the `task`.
  - The teammate is told the request's id, which is `req_` and then letters or digits. The lead gets
    that id with the plan's text, and in the result of `request_plan`.
  - A review's message holds the feedback, and "is approved" or else one new id. Only the first
    answer counts, and only with the right id, of the right type, from the right agent. Any other is
    an error.
  - An idle teammate with no message and no task claims the next that can start, is told its id, and
    moves into its worktree. It does not if a rule denies `claim_task`, or if it gave that task back.
    One that awaits review takes no task, and does not keep the run alive.
  - A task that the lead has just created is left alone until its next reply has had the chance to
    bind a worktree. Other tasks are taken meanwhile. `create_task` gains `owner?`, and a task that
    names one is left for that teammate.
  - Four teammates that edit one file at once lose none of each other's edits.
  - A shutdown lets the current step finish, and no request follows. The lead hears of a crash, with
    the error's text. A shutdown, a crash and SIGTERM all make the teammate's tasks `pending`. The
    lead cannot release a task that a teammate holds.
  - SIGTERM ends a teammate's command and runs none of its later calls. It does not wait for a
    teammate's request to the model.
  - At a terminal, the prompt is `>`. A message wakes the lead there, and a half-typed line comes
    back and can still be edited. That line is erased (with `ESC [ J`, as `prompt_toolkit` does)
    before a teammate's call, such as `glob(`, is printed.
  - Teammates' permission questions come one at a time: "NAME asks", then the command, then "Allow".
    With no terminal, they are denied.
hints:
  - >-
    A teammate is an `Agent` that runs `agent_loop` again and again. Where in that loop
    can a message join its history without landing between a call and its result?
  - >-
    Get one teammate to report first: append to the inbox under `folder_lock`,
    and collect with a new source in `standard_news`. Then add the idle wait, then the
    gate in `standard_checks`, and leave the terminal for last.
  - >-
    Keep one open request on each teammate: its type, who must answer, and its id. The
    gate is closed while there is one, and each answer replaces it. For the prompt, use
    `prompt_toolkit` with a background task that ends it when there is a message.
fails: test_the_team_is_capped_and_names_are_checked
why: |
  No agent touches another's history: each collects its own messages between rounds, so the loop needs
  no lock. The plan gate is an entry in `standard_checks`, and only `review_plan` can open it,
  which is why no message can talk its way past it.
