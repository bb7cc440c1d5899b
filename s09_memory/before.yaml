files:
  AGENTS.md: "Read sent.log before you send an invoice.\n"
  send.sh: |
    echo "$1" >> sent.log
    echo "Invoice sent to $1."
runs:
  - task: Send invoices to Ada and Bob.
    args: [--permission-mode, bypassPermissions]
    kill_when: closed
    turns:
      - calls: [{bash: {command: sh send.sh Ada}}]
      - expect: Invoice sent to Ada.
        note: The demo kills the agent here, as if the terminal had closed.
        calls: [{bash: {command: touch closed; sleep 20}}]
  - task: Send invoices to Ada and Bob.
    args: [--permission-mode, bypassPermissions]
    turns:
      - expect_nowhere: [Invoice sent to Ada., Read sent.log]
        note: The request has no trace of the first run, or of the rule in AGENTS.md.
        calls: [{bash: {command: sh send.sh Ada; sh send.sh Bob}}]
      - Both invoices are sent.
check: test "$(grep -c Ada sent.log)" = 2
failure: >-
  Ada got two invoices. The history ended with the first process, and the agent never showed the
  model the project's rule to read sent.log first.
