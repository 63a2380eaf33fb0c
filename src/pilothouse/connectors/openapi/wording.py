"""Names and descriptions, as a model is shown them."""

import re
from collections.abc import Container
from itertools import count

FILE_HINT = "The file's text, or a data URL such as data:image/png;name=a.png;base64,..."
MARKUP = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)|</?(?:p|a|b|i|br|ul|li|em|code|strong|div|span)\b[^<>]*>")
SIGNS = str.maketrans({"<": "_lt", ">": "_gt"})


def brief(text: object, most: int = 600) -> str:
    """One line without link targets or tags, cut at the end of a sentence if it is too long."""
    line = " ".join(MARKUP.sub(r"\1", str(text or "")[: most * 10]).split())
    if len(line) <= most:
        return line
    end = max(line.rfind(". ", 0, most), line.rfind("。", 0, most))
    return line[: end + 1] if end > most // 5 else f"{line[: most - 1]}…"


def argument_name(name: str) -> str:
    """What every provider takes as the name of an argument."""
    legal = re.sub(r"[^A-Za-z0-9_.-]+", "_", name.translate(SIGNS))
    return (legal if legal == name else legal.strip("_"))[:55]


def unused(taken: Container[str], *choices: str) -> str:
    """The first choice that is free, or else the last one with a number."""
    for choice in choices:
        if choice and choice not in taken:
            return choice
    return next(name for number in count(2) if (name := f"{choices[-1]}_{number}") not in taken)
