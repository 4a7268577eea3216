"""Apart from `text`, so that a search can use it without loading the detector of encodings."""


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
