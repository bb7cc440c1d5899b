title: Approved, but never written
task: |
  The lead asked Ada for a plan. In its very next reply, before she had written a word, it called
  `review_plan` and approved. The call succeeded, and Ada began to change files. No plan exists.

  In another run, Bob submitted a plan in answer to a request that had gone to Ada, and that was
  accepted too.

  The lesson's second page, `s12_teams/plans.md`, explains how plans should work.
hints:
  - >-
    An open request records three things. Which of them were wrong in these two calls,
    and which was right?
  - >-
    `submit_plan` and `review_plan` both go through `match_response`. Which of its parameters
    does it use in the comparison?
  - >-
    Compare the whole request with `(type, agent.name, request_id)`, not only its id.
starter:
  - old: astuple(mate.request) == (type, agent.name, request_id)
    new: mate.request.id == request_id
  - old: import astuple, dataclass
    new: import dataclass
fails: test_an_answer_needs_the_right_id_type_and_agent
why: |
  An id says which request is meant, not that it is your turn to answer. A plan and its review
  share one id, and any agent can read an id in a message. So an answer must also match the
  request's type and the agent that it waits for.
