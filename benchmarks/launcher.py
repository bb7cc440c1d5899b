"""Run a command, then print its start time, exit status and peak memory as JSON.

On Linux a child's peak starts at that of its parent, so the parent has to be as small as this.
"""

import json
import os
import sys
import time

if __name__ == "__main__":
    started = time.monotonic()
    to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=to_stderr)
    _, status, usage = os.wait4(child, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps([started, os.waitstatus_to_exitcode(status), peak]))
