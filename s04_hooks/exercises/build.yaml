title: Run your own commands at five points
task: |
  Start from s03 and add hooks. The context monitor is given: the tests use the lesson's own copy.
  They require:

  - `.hooks.json` holds `{"hooks": {EVENT: [{"command", "matcher"?, "timeout"?}]}}`. The events
    come in this order: `SessionStart`, `UserPromptSubmit`, `PreToolUse`, `PostToolUse`, `Stop`.
    Bad JSON, an unknown event or key, or a bad regex exits 1, naming the file and the fault.
  - A hook gets JSON on stdin: `hook_event_name`, one `session_id` throughout, and `prompt`, or
    `tool_name` and `tool_input`.
  - Its environment has `HOOK_EVENT`, `HOOK_TOOL_NAME`, `HOOK_TOOL_INPUT` (JSON) and
    `HOOK_TOOL_OUTPUT` (less any NUL), and no API key. A 200 KB input arrives whole on stdin. In
    the environment it is shortened, is still JSON with its `path`, and `HOOK_TRUNCATED` is `1`.
  - A matcher is empty or `*` for all tools, exact names joined by `|` (also `Bash`, `Edit` and
    `Write`), or a regex.
  - Exit 0 passes. Its stdout reaches the model only for the first two events.
  - Exit 1 blocks, with stderr, or else stdout, as the reason. A blocked tool gives an error
    result. A blocked prompt is not sent: a conversation goes on, and a single task exits 1. At
    `Stop` the model gets the reason and goes on, at most eight times for each prompt.
  - Exit 2 blocks nothing, and stderr joins the tool's result. For `PreToolUse`, the user sees a
    warning with `exited 2`. After exit 1 or 2 from `PostToolUse`, the model gets the message
    however long the result is.
  - A `PreToolUse` hook that is missing, does not parse, is killed, floods its output or has
    `timed out` blocks the call, with the cause. Any other broken hook is a warning. No hook
    overrules the permissions.
hints:
  - >-
    Where in s03 does each of the five events happen? Which helpers of run_bash can run
    a hook too?
  - >-
    Write one run_hooks(agent, event, **fields) that returns the reason to block, or an
    empty string. Keep notes for the model in a list on the agent until the next prompt
    or result goes out.
  - >-
    Give the hook temporary files for stdin, stdout and stderr, and use start_process
    and wait_for. In agent_loop, add an elif before the return: if a Stop hook objects,
    add its reason as a user message.
fails: test_exit_1_keeps_the_tool_from_running
why: |
  All five events share one runner and one reading of the exit status, so each place in the loop
  needs a single line. A guard that breaks must block, or a typo would open the door. A Stop hook
  needs a limit, or it could hold the agent for ever.
