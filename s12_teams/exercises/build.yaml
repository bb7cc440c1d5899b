title: Put a team to work
task: |
  Start from s11. The lead gets `spawn_teammate(name, prompt, require_plan?)`,
  `request_plan(teammate, task)`, `review_plan(request_id, approve, feedback?)` and
  `request_shutdown(teammate)`. A teammate gets `submit_plan(request_id, plan)`, and both get
  `send_message(to, content)`. This is a long one, so take the list in order. The tests require
  that:

  - A teammate runs in a thread, with its own history, under the same rules and hooks. It lacks
    `task` and the lead's tools. There are at most eight, with names that are safe as file names,
    distinct in any letter case, and not `lead`.
  - Its last words go to the lead as mail, with "still hold task_a" if it holds that task. A run
    with one task waits for working teammates, and spends no request on waiting.
  - Mail goes through `.agent/inbox/NAME.jsonl`, as lines with `from`, `team` and `content`. It
    wakes an idle reader, and arrives once and in its sender's order. Another team's line stays in
    the file, a torn line stops nothing, and an unknown reader is an error.
  - Unless `require_plan` is false, a teammate can only read and talk until its plan is approved,
    even if the gate closes while a hook runs. It is told the request's id, which starts with
    `req_`, and the lead gets that id with the plan and from `request_plan`.
  - A review's letter holds the feedback, and "is approved" or else a new id. Only the first
    answer counts, and only with the right id, of the right type, from the right agent.
  - An idle teammate claims the next task that can start, and moves into its worktree. It does not
    while it awaits review, if a rule denies `claim_task`, or if it gave that task back.
  - A shutdown lets the current step finish. A shutdown, a crash and SIGTERM all free the
    teammate's tasks, and the lead hears of a crash. The lead cannot release a task that a
    teammate holds.
  - At a terminal, mail wakes the lead and spares a half-typed line. Teammates' permission
    questions come one at a time, each under "NAME asks".
hints:
  - >-
    A teammate is an `Agent` that runs `agent_loop` again and again. Where in that loop
    can a letter join its history without landing between a call and its result?
  - >-
    Get one teammate to report by mail first: append to the inbox under `folder_lock`,
    and collect in `deliver_news`. Then add the idle wait, then the gate in `run_tool`,
    and leave the terminal for last.
  - >-
    Keep one open request on each teammate: its type, who must answer, and its id. The
    gate is closed while there is one, and each answer replaces it. For the prompt, use
    `prompt_toolkit` with a background task that ends it when there is mail.
fails: test_the_team_is_capped_and_names_are_checked
why: |
  No agent touches another's history: each collects its own mail between rounds, so the loop needs
  no lock. The plan gate is a check in `run_tool` against state that only `review_plan` can clear,
  which is why no letter can talk its way past it.
