prompt: >-
  Give `Cache` a `capacity` argument. With more entries than that, it drops the one that was used
  least recently. `put`, and a `get` that finds its key, count as use, and `in` does not. With no
  capacity it stays unbounded. A capacity under 1 raises ValueError.
files:
  cache.py: |
    class Cache:
        def __init__(self):
            self.entries = {}

        def get(self, key, default=None):
            return self.entries.get(key, default)

        def put(self, key, value):
            self.entries[key] = value

        def __contains__(self, key):
            return key in self.entries

        def __len__(self):
            return len(self.entries)
tests: |
  >>> from cache import Cache
  >>> def left_after(use):
  ...     cache = Cache(capacity=2)
  ...     cache.put("a", None), cache.put("b", 2), use(cache), cache.put("c", 3)
  ...     return "".join(key for key in "abcz" if key in cache)
  >>> left_after(lambda cache: cache.get("a")), left_after(lambda cache: cache.put("a", 1))
  ('ac', 'ac')
  >>> left_after(lambda cache: "a" in cache), left_after(lambda cache: cache.get("z"))
  ('bc', 'bc')
  >>> cache = Cache()
  >>> for number in range(2000):
  ...     cache.put(number, number)
  >>> len(cache), cache.get(0, "none"), cache.get(-1, "none")
  (2000, 0, 'none')
  >>> Cache(capacity=0)
  raises ValueError
