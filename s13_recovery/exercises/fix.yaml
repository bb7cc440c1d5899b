title: Too quick to give up on a model
task: |
  You set `FALLBACK_MODEL_ID` for real outages. Today the answers got worse halfway through a
  task, and the screen shows why. One request was answered 529, 529, 500 and 529, and then the
  agent switched to the fallback for the rest of the session.

  `code.py` is meant to switch only after three overloads in a row.
hints:
  - >-
    What should the 500 have done to the count?
  - >-
    Follow `state.overloads` through `with_retry` for those four answers.
  - >-
    Any failure that is not an overload must set the count back to 0.
starter:
  - old: |2
                  state.overloads = state.overloads + 1 if error.kind == "overloaded" else 0
    new: |2
                  if error.kind == "overloaded":
                      state.overloads += 1
fails: test_three_overloads_in_a_row_switch_the_model_and_say_so
why: |
  The counter went up and never came down, so it counted all of a request's overloads, not those
  in a row. A count of a streak needs two rules: what adds to it, and what ends it. It matters
  here because nothing switches the model back.
