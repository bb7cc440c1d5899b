title: Work while a command runs
task: |
  Start from s13. Give `bash` the input `run_in_background`, and add `stop_background(job_id)`.
  The tests require that:

  - A background call returns at once, with an id that starts with `bg_` and the path of a file in
    `.agent/outputs/` that holds the output so far.
  - When the job ends, the model gets one `<task_notification>` block with the id, the output and
    "status N", also for 0. This wakes an agent that has ended its turn, and a run with one task
    waits for it.
  - Any command that outlasts `AGENT_DETACH_SECONDS` moves to the background, unless a later call
    in the same reply waits on it.
  - The timeout still applies ("timed out"). A job that was asked for gets longer than
    `AGENT_BASH_TIMEOUT` by default.
  - `stop_background` ends a job and its children, with one notification. Stopping it again is an
    error.
  - Permission and `PreToolUse` hooks come before the start. `PostToolUse` hooks run once, at the
    end, on the real output.
  - The notification goes to the agent that started the job, be it a subagent or a teammate.
  - No job outlives a subagent, a failed run or SIGTERM.
hints:
  - >-
    You cannot tell at the start which command will be slow. What if every command started
    in the same way, and only the waiting differed?
  - >-
    Submit `run_bash` to a thread pool, and wait on its future with a timeout. If that
    passes, keep the job on the agent and return a placeholder. The loop in `wait_for`
    is the place to copy output and to notice a request to stop.
  - >-
    Collect finished jobs in `deliver_news`, and delete each as you report it. Count a
    finished job in `has_news` and a running one in `others_working`, and the waits of
    s12 do the rest. Run a subagent with `run_task`.
fails: test_a_job_can_be_stopped_with_its_children
why: |
  To detach a command is only to stop waiting for it, so there is one way to run a command, with
  one timeout and one clean-up. The worker never touches the history. The outcome comes in as news
  between rounds, because the call has already had its one result.
