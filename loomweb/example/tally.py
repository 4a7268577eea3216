"""Prints the ten commonest words of its input."""

import sys
from collections import Counter


def count_words(text: str) -> Counter[str]:
    return Counter(text.lower().split())


if __name__ == "__main__":
    for word, count in count_words(sys.stdin.read()).most_common(10):
        print(count, word)
