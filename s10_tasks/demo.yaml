runs:
  - task: Plan the notes feature on the task board, then do the first step.
    args: [--permission-mode, acceptEdits]
    turns:
      - note: The model chooses the ids, so one reply can make a whole chain.
        calls:
          - create_task: {id: task_schema, subject: Write the schema}
          - create_task: {id: task_api, subject: Write the queries, blockedBy: [task_schema]}
          - create_task: {id: task_docs, subject: Document the queries, blockedBy: [task_api]}
      - expect_error: false
        calls: [{claim_task: {task_id: task_api}}]
      - expect: blocked by task_schema
        expect_error: true
        note: The board enforces the order, whatever the model believes.
        calls:
          - claim_task: {task_id: task_schema}
          - write_file: {path: schema.sql, content: "CREATE TABLE notes (body TEXT);\n"}
          - complete_task: {task_id: task_schema}
      - expect: "Unblocked: task_api."
        say: The schema is done. task_api can start.
  - task: Do the next task on the board.
    args: [--permission-mode, acceptEdits]
    turns:
      - expect_nowhere: Write the schema
        note: This is a new process with an empty history. The board is all that it has.
        calls: [{list_tasks: {}}]
      - expect: ["task_schema [completed]", "waits for task_api"]
        calls:
          - claim_task: {task_id: task_api}
          - write_file: {path: queries.sql, content: "SELECT body FROM notes;\n"}
          - complete_task: {task_id: task_api}
      - expect: "Unblocked: task_docs."
        say: The queries are written. Only the documentation is left.
check: grep -q completed .tasks/task_api.json && grep -q pending .tasks/task_docs.json
