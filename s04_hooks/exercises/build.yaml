title: Run your own commands at five points
task: |
  Start from s03's `code.py` and add hooks. The context monitor is given: the tests use the lesson's
  own copy. They require:

  - `.hooks.json` holds `{"hooks": {EVENT: [{"command", "matcher"?, "timeout"?}]}}`. The events come
    in this order: `SessionStart`, `UserPromptSubmit`, `PreToolUse`, `PostToolUse`, `Stop`.
    `timeout` is in seconds, and may be 0.5.
  - A broken file exits 1, with `.hooks.json` and the fault on stderr: `line 1` for bad JSON, an
    unknown event or top-level key by its name, `command` if that is missing or empty, or `matcher`
    for a bad regex.
  - A hook runs in a shell in the workspace, and gets one line of JSON, with no newline, on stdin:
    `hook_event_name`, one `session_id` throughout (new for each run), and `prompt`, or `tool_name`,
    `tool_input` and, after the call, the result's text as `tool_response`.
  - Its environment has `HOOK_EVENT`, `HOOK_TOOL_NAME`, `HOOK_TOOL_INPUT` (JSON) and
    `HOOK_TOOL_OUTPUT` (less any NUL), and no API key. A 200 KB input arrives whole on stdin. In the
    environment it is shortened, is still JSON with its `path`, and `HOOK_TRUNCATED` is `1`. Count
    bytes, not characters. With nothing shortened, `HOOK_TRUNCATED` is unset.
  - A matcher is empty or `*` for all tools, exact names joined by `|` (also `Bash`, `Edit` and
    `Write`), or else a regex, which may match anywhere in the name. So `file` matches no tool, and
    `_file$` matches three. A regex knows those other names too: `^Bash$` matches `bash`.
  - Exit 0 passes. Its stdout reaches the model only for the first two events, with the prompt. For
    a tool, nothing that it printed does. No output is lost to `> /dev/stdout` or `> /dev/stderr`.
  - Exit 1 blocks, with stderr, or else stdout, as the reason. A blocked tool gives an error result
    with the reason. A blocked prompt is never sent, and the reason goes to stderr: a conversation
    goes on, and a single task exits 1. At `Stop` the model gets the reason and goes on, at most
    eight times for each prompt. Only the last answer goes to stdout.
  - Exit 2 blocks nothing, and stderr joins the tool's result. For `PreToolUse`, the user sees a
    warning with `exited 2`. After exit 1 or 2 from `PostToolUse`, the model gets the message
    however long the result is.
  - A `PreToolUse` hook that is missing, does not parse, is killed, floods its output or has
    `timed out` blocks the call. The result has its stderr, or else its status, such as `-9`.
    Beware: Python exits 2 when its script is missing, as do `bash` and `sh` on a syntax error, and
    those must block. Any other broken hook is a warning that names its command. No hook overrules
    the permissions.
hints:
  - >-
    Where in s03 does each of the five events happen? Which helpers of run_bash can run
    a hook too?
  - >-
    Write one run_hooks(agent, event, **fields) that returns the reason to block, or an
    empty string. Call it from a new entry in standard_checks. Keep notes for the model
    on the ToolCall, or on the agent if they are about no call, until they go out.
  - >-
    Give the hook temporary files for stdin, stdout and stderr, and use start_process
    and wait_for. In agent_loop, add an elif before the return: if a Stop hook objects,
    add its reason as a user message.
fails: test_exit_1_keeps_the_tool_from_running
why: |
  All five events share one runner and one reading of the exit status, so each place in the loop
  needs a single line. A guard that breaks must block, or a typo would open the door. A Stop hook
  needs a limit, or it could hold the agent for ever.
