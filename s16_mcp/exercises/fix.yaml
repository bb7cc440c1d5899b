title: The tools that went missing
task: |
  You add a large MCP server, and the model says that it has no tool for the job, though the
  server's manual lists one. Many of that server's tools are there and work. There is no warning,
  and another client shows them all.

  Small servers are complete.
hints:
  - >-
    The missing tools are always those that the server lists last. How does a server send
    a long list?
  - >-
    Read `Connection.hold`. How many times can it call `list_tools`?
  - >-
    Any page can have a `next_cursor`. Keep asking until the newest page has none, or repeats one.
starter:
  - old: while pages[-1].next_cursor not in
    new: if pages[-1].next_cursor not in
fails: test_every_page_of_awkward_names_is_valid_distinct_and_routes_back
why: |
  The code followed the first cursor and no other, so it read two pages at most. That passes a
  test with one page and a test with two, and a short list raises no error. Paging needs a loop,
  and a test with at least three pages.
