task: Build the site, and fix the typo in the README meanwhile.
args: [--permission-mode, acceptEdits]
env: {AGENT_DETACH_SECONDS: "1"}
files:
  .claude/settings.json: '{"permissions": {"allow": ["Bash(bash build.sh)"]}}'
  README.md: "Welcom to the site.\n"
  build.sh: |
    echo "rendering 40 pages"
    sleep 3
    echo "40 pages built" | tee site.txt
turns:
  - calls: [{bash: {command: bash build.sh}}]
  - expect: Running in the background
    capture: {log: "is in (.*\\.txt)"}
    note: The command was still running after a second, so a placeholder came back instead.
    calls:
      - read_file: {path: "{{log}}"}
      - edit_file: {path: README.md, old_text: Welcom, new_text: Welcome}
  - after: [<task_notification>]
    expect: [40 pages built, exit status 0]
    note: The job's end woke the agent. No request was spent on asking whether it was done.
    say: The site is built, 40 pages, and the typo is fixed.
check: test -f site.txt && grep -q Welcome README.md
