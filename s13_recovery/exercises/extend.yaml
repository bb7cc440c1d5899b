title: Do not wait all day
task: |
  A server that sends `retry-after: 7200` puts the agent to sleep for two hours. One that sends a
  date there, as HTTP allows, is ignored. Repair both. The tests require that:

  - A new setting, `AGENT_MAX_WAIT_SECONDS`, is 300 by default. If the server asks for a longer
    wait, the request is not repeated. The turn fails with the server's own message and the words
    "Try again in".
  - A wait within that limit is still obeyed.
  - A `retry-after` such as `Fri, 01 Jan 2100 00:00:00 GMT` counts as the time from now until
    then. A date in the past, or text that is no date, leaves the usual delay.
hints:
  - >-
    Where does the header become a number, and where does that number become a wait?
  - >-
    `email.utils.parsedate_to_datetime` reads an HTTP date, and raises `ValueError` for
    anything else. Read the setting into `Session`, as `first_delay` is.
  - >-
    In `with_retry`, raise a "fatal" `ModelError` when `error.wait` is over the limit.
    Do it before the switch to the fallback, so that a turn that fails changes nothing.
solution:
  - old: from fnmatch import
    new: |-
      from email.utils import parsedate_to_datetime
      from fnmatch import
  - old: |
      number_setting("AGENT_RETRY_SECONDS", 0.5))
    new: |
      number_setting("AGENT_RETRY_SECONDS", 0.5))
          max_wait: float = field(default_factory=lambda: number_setting("AGENT_MAX_WAIT_SECONDS", 300))
  - old: |2
                  return float(headers[name]) * unit
    new: |2
                  return float(headers[name]) * unit
          with suppress(ValueError):
              until = parsedate_to_datetime(headers.get("retry-after", ""))
              return max(until.timestamp() - time.time(), 0.0)
  - old: |2
                  if state.overloads >= OVERLOADS_BEFORE_FALLBACK:
    new: |2
                  if error.wait > agent.session.max_wait:
                      advice = f"Try again in about {math.ceil(error.wait / 60):,} min."
                      raise ModelError(f"{error}\n{advice}", "fatal") from error
                  if state.overloads >= OVERLOADS_BEFORE_FALLBACK:
why: |
  `retry_after` turns every form of the header into seconds, so the policy in `with_retry` deals
  with one number. The limit applies only to what the server asks for, as our own delays have a
  cap already. A failed turn gives the person the prompt back, and the choice of what to do.
