prompt: >-
  `build_order` lists some targets twice, and ends in a RecursionError on a circular dependency and
  on a chain of a few thousand targets. Make it do what its docstring says.
files:
  build.py: |
    def build_order(needs, goal):
        """A list of `goal` and all that it needs, each once, and each after all that it needs.

        `needs` maps a target to a list of targets. One that is not a key needs nothing.
        A cycle that the goal depends on is a ValueError. Other cycles do not matter.
        """
        order = []
        for target in needs.get(goal, []):
            order += build_order(needs, target)
        return [*order, goal]
tests: |
  >>> from build import build_order
  >>> order = build_order({"app": ["ui", "db"], "ui": ["log"], "db": ["log"], "x": ["x"]}, "app")
  >>> order[0], sorted(order[1:-1]), order[-1]
  ('log', ['db', 'ui'], 'app')
  >>> build_order({}, "app"), build_order({"a": ["b", "c"], "b": ["c"]}, "a")
  (['app'], ['c', 'b', 'a'])
  >>> build_order({"a": ["b"], "b": ["c"], "c": ["b"]}, "a")
  raises ValueError
  >>> build_order({"a": ["a"]}, "a")
  raises ValueError
  >>> order = build_order({f"t{n}": [f"t{n + 1}"] for n in range(5000)}, "t0")
  >>> len(order), order[:2], order[-1]
  (5001, ['t5000', 't4999'], 't0')
