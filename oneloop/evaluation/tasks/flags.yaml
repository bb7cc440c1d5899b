prompt: >-
  Add two options to tally.py. `--top N` prints only the N commonest words. An N under 1 is a usage
  error, with exit status 2. `--ignore-case` counts and prints words in lower case. Words with equal
  counts must now come in alphabetical order, with or without the options.
files:
  tally.py: |
    import argparse
    import sys
    from collections import Counter


    def main():
        parser = argparse.ArgumentParser(description="Count the words on standard input.")
        parser.parse_args()
        for word, count in Counter(sys.stdin.read().split()).most_common():
            print(count, word)


    if __name__ == "__main__":
        main()
tests: |
  >>> import subprocess, sys
  >>> def tally(text, *flags):
  ...     command = [sys.executable, "-S", "tally.py", *flags]
  ...     done = subprocess.run(command, input=text, capture_output=True, text=True)
  ...     return done.returncode, done.stdout.splitlines()
  >>> tally("pear fig pear date")
  (0, ['2 pear', '1 date', '1 fig'])
  >>> tally("pear fig pear date", "--top", "2")
  (0, ['2 pear', '1 date'])
  >>> tally("Fig fig Fig", "--top", "9"), tally("Fig fig date FIG", "--ignore-case")
  ((0, ['2 Fig', '1 fig']), (0, ['3 fig', '1 date']))
  >>> tally("fig", "--top", "0")
  (2, [])
