runs:
  - task: Plan the notes feature, and do the first step.
    args: [--permission-mode, bypassPermissions]
    turns:
      - calls:
          - write_file: {path: schema.sql, content: "CREATE TABLE notes (body TEXT, due DATE);\n"}
          - todo_write:
              todos:
                - {content: Write the schema, status: completed}
                - {content: Write the queries, status: pending}
      - expect: "[ ] Write the queries"
        note: The plan is a checklist in this conversation.
        say: The schema is done.
  - task: Do the next step of the notes feature.
    args: [--permission-mode, bypassPermissions]
    turns:
      - expect_nowhere: [Write the schema, Write the queries]
        note: A second agent in the same folder has no plan, so it starts at the beginning.
        calls: [{write_file: {path: schema.sql, content: "CREATE TABLE note (text TEXT);\n"}}]
      - I wrote the schema.
check: grep -q 'TABLE note ' schema.sql && ! grep -q due schema.sql
failure: >-
  The second agent did the first step again, and overwrote the first agent's schema. Nothing told
  it which steps there are, or which were taken.
