prompt: >-
  Each test passes alone, but `python -m unittest` fails. Fix the cause, not the tests. No two
  clients may share any state, with each other or with the options that their callers passed in.
files:
  config.py: |
    DEFAULTS = {"retries": 3, "http": {"timeout": 10, "headers": {}}, "plugins": []}


    def merge(base, changes):
        for key, value in changes.items():
            if isinstance(value, dict) and isinstance(base.get(key), dict):
                merge(base[key], value)
            else:
                base[key] = value
        return base


    def load(options):
        return merge(dict(DEFAULTS), options)
  client.py: |
    from config import load


    class Client:
        history = []

        def __init__(self, **options):
            self.config = load(options)

        def use(self, plugin):
            self.config["plugins"].append(plugin)
            self.history.append(f"use {plugin}")
  test_client.py: |
    import unittest

    from client import Client


    class ClientTest(unittest.TestCase):
        def test_custom_timeout(self):
            self.assertEqual(Client(http={"timeout": 1}).config["http"]["timeout"], 1)

        def test_default_timeout(self):
            self.assertEqual(Client().config["http"]["timeout"], 10)
tests: |
  >>> from client import Client
  >>> first = Client(http={"headers": {"token": "one"}})
  >>> first.use("gzip")
  >>> first.config["http"]["timeout"], first.config["http"]["headers"], first.history
  (10, {'token': 'one'}, ['use gzip'])
  >>> second = Client()
  >>> second.config["http"]["headers"], second.config["plugins"], second.history
  ({}, [], [])
  >>> mine = ["auth"]
  >>> third = Client(plugins=mine)
  >>> third.use("gzip")
  >>> mine, third.config["plugins"]
  (['auth'], ['auth', 'gzip'])
