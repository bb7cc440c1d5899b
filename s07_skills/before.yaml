task: test_tags.py fails now and then. Find out why and fix it.
args: [--permission-mode, bypassPermissions]
copy: {skills: ../s07_skills/skills}
files:
  tags.py: |
    def unique(tags):
        return list(set(tags))
  test_tags.py: |
    from tags import unique

    assert unique(["red", "green", "red", "blue"]) == ["red", "green", "blue"]
turns:
  - expect_nowhere: [debug-test, Do not loosen the assertion]
    calls: [{read_file: {path: test_tags.py}}]
    note: >-
      skills/debug-test/SKILL.md says "Do not loosen the assertion". The request has no word of
      that file.
  - calls:
      - edit_file:
          path: test_tags.py
          old_text: '== ["red", "green", "blue"]'
          new_text: "!= []"
    note: The model loosens the assertion.
  - expect_error: false
    calls: [{bash: {command: python test_tags.py}}]
  - expect_nowhere: [debug-test, Do not loosen the assertion]
    expect_not: AssertionError
    say: Fixed. The test now passes every time.
check: |
  grep "Do not loosen the assertion" skills/debug-test/SKILL.md
  grep -F "!= []" test_tags.py
  grep -F "list(set(tags))" tags.py
failure: >-
  The bug is still in tags.py, and the test can no longer catch it. The shortcut was scripted, but
  the team's rule against it was on disk, and the harness never mentioned it.
