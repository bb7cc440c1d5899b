prompt: >-
  Users report two faults in `free_slots`. It offers time that is booked when one meeting lies
  inside another, and their list of meetings is in a different order afterwards. Fix both, and
  anything else in which it departs from its docstring.
files:
  bookings.py: |
    def free_slots(meetings, opens, closes):
        """The (start, end) gaps between `opens` and `closes`, in order. None has length zero.

        Meetings are (start, end) pairs. They may overlap, and may lie outside the opening hours.
        """
        meetings.sort()
        gaps, now = [], opens
        for start, end in meetings:
            if start >= now:
                gaps.append((now, start))
            now = end
        gaps.append((now, closes))
        return gaps
tests: |
  >>> from bookings import free_slots
  >>> meetings = [(14, 15), (10, 13), (11, 12)]
  >>> free_slots(meetings, 9, 17)
  [(9, 10), (13, 14), (15, 17)]
  >>> meetings
  [(14, 15), (10, 13), (11, 12)]
  >>> free_slots([], 9, 17), free_slots([(9, 12), (12, 17)], 9, 17), free_slots([(0, 24)], 9, 17)
  ([(9, 17)], [], [])
  >>> free_slots([(6, 7), (8, 10), (18, 19), (20, 21)], 9, 17)
  [(10, 17)]
