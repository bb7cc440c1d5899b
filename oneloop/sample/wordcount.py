"""Print the most common words of a text file."""

import argparse
from collections import Counter
from pathlib import Path


def count_words(text: str) -> Counter[str]:
    return Counter(text.lower().split())


def report(counts: Counter[str]) -> str:
    return "\n".join(f"{count:>4} {word}" for word, count in counts.most_common(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    print(report(count_words(parser.parse_args().file.read_text())))


if __name__ == "__main__":
    main()
