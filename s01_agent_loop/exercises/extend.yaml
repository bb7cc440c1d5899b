title: Notice a model that goes in circles
task: |
  A model sometimes runs one failing command again and again, and you pay for every round. Tell it
  when it does. The tests require that:

  - When three rounds in a row have the same commands and the same results, the next request has a
    text block with the word `circles`, after the results.
  - The count then starts again, so six such rounds bring two notes.
  - There is no note if a command or a result differs. A model that watches a build move on is not
    going in circles.
  - The commands still run, and no earlier message changes.
hints:
  - You need no counter. Where are the last three rounds already written down?
  - A round is two messages. Compare the `input` of the calls and the `content` of the results, not whole blocks, because every call has a new id.
  - After the write-back, reduce each of `messages[-6:]` to its inputs or contents. If the first two, three times over, equal all six, add `message("user", NOTE)`.
solution:
  - old: "class AgentError("
    new: |-
      def going_in_circles(messages: list[Json]) -> bool:
          """Whether the last three rounds were alike. Ids never repeat, so leave them out."""
          steps = [
              [call["input"] for call in blocks_of(entry, "tool_use")]
              + [result["content"] for result in blocks_of(entry, "tool_result")]
              for entry in messages[-6:]
          ]
          return steps == steps[:2] * 3


      class AgentError(
  - old: 'CUT_OFF = "'
    new: |-
      CIRCLES = "You are going in circles: the same step gave the same result three times. Try another."
      CUT_OFF = "
  - old: "# the write-back\n"
    new: |
      # the write-back
                  if going_in_circles(messages):
                      messages += message("user", CIRCLES)
why: |
  The history is the loop's only state, so the check can read it and keep nothing of its own. The
  note is appended after the results, because the API wants results first, and once it is among the
  last six messages it also restarts the count. Later lessons bring the model news in the same way.
