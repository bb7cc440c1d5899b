title: Work while a command runs
task: |
  Start from s13's `code.py`. Give `bash` the inputs `run_in_background` and `service`, and add
  `stop_background(job_id)`. The tests require that:

  - A background call returns at once, with an id that starts with `bg_` and the path of a file in
    `.agent/outputs/`, with no full stop after it. That file holds the output so far and nothing
    else, and `read_file` can read it. A write to `/dev/stderr` erases none of the output.
  - When the job ends, the model gets one block between `<task_notification>` and
    `</task_notification>`, with the id, the output on lines of its own, and "status N", also for 0.
    This wakes an agent that has ended its turn. A run with one task waits for it, sends no request
    meanwhile, and prints only the last answer.
  - Any command that outlasts `AGENT_DETACH_SECONDS`, which may be a fraction, moves to the
    background, unless the reply has a later call. A quick command returns its plain output.
  - The timeout still applies, and the notification then says "timed out". It is the call's own
    `timeout` if there is one. Otherwise a job has 1800 s, whether it was asked for or the clock
    moved it. The description of `bash` states that limit, `AGENT_BASH_TIMEOUT` and
    `AGENT_DETACH_SECONDS`, as they are in force and in the form "30 s".
  - A `service` starts in the background. The run does not wait for it, and stops it at the exit.
  - `stop_background` ends a job and its children, with one notification. Stopping it again is an
    error.
  - Permission and `PreToolUse` hooks come before the start. `PostToolUse` hooks run once, at the
    end, on the real output.
  - The notification goes only to the agent that started the job. A subagent waits for its job
    before it reports, and the lead waits for a teammate's job and the report that follows it.
  - No job outlives a subagent that fails, a failed run or SIGTERM.
  - `Stop` hooks do not run for a turn that ends to wait for a job or a teammate, only for the last
    answer. A service does not put them off.
  - After `kill -9` and `--continue`, the model is told once which jobs and teammates were still
    running, by id or name.
  - `remove_worktree` is refused while a job runs in that worktree, and the error has the job's id.
hints:
  - >-
    You cannot tell at the start which command will be slow. What if every command started
    in the same way, and only the waiting differed?
  - >-
    Submit `run_bash` to a thread pool, and wait on its future with a timeout. If that
    passes, keep the job on the agent and return a placeholder. The loop in `wait_for`
    is the place to copy output and to notice a request to stop.
  - >-
    Add a source of finished jobs to `standard_news`, and delete each as you report it.
    Count a finished job in `has_news`, and a running one in `others_working`, `_more_to_come`
    and `_standing`. The waits of s12 do the rest. Run a subagent with `run_task`.
fails: test_a_job_can_be_stopped_with_its_children
why: |
  To detach a command is only to stop waiting for it, so there is one way to run a command, with
  one timeout and one clean-up. The worker never touches the history. The outcome comes in as news
  between rounds, because the call has already had its one result.
