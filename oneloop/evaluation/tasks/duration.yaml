prompt: Implement `seconds` in duration.py, as README.md describes it.
files:
  README.md: |
    # Durations

    `seconds("1h30m")` is the integer 5400.

    - A duration is one or more parts. A part is a whole number, followed at once by its unit.
    - The units are `d`, `h`, `m` and `s`, in either letter case.
    - Units go from larger to smaller, and each comes at most once.
    - Spaces may stand between the parts and around the whole.
    - Anything else raises `ValueError`.
  duration.py: |
    def seconds(text):
        raise NotImplementedError
tests: |
  >>> from duration import seconds
  >>> [seconds(text) for text in ("1h30m", "45s", "2d", "0s", "90m", " 1D 2h 3M 4s ")]
  [5400, 45, 172800, 0, 5400, 93784]
  >>> seconds("")
  raises ValueError
  >>> seconds("  ")
  raises ValueError
  >>> seconds("30")
  raises ValueError
  >>> seconds("30m1h")
  raises ValueError
  >>> seconds("1m1m")
  raises ValueError
  >>> seconds("1.5h")
  raises ValueError
  >>> seconds("-5s")
  raises ValueError
  >>> seconds("5s later")
  raises ValueError
