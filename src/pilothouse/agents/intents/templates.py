"""What an intent says: a text for each language, with `{fields}` to fill in."""

import re
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, get_args

from pilothouse.agents.parts import as_text
from pilothouse.errors import UsageError, suggest
from pilothouse.search.intents_wording import is_chinese

Language: TypeAlias = Literal["en", "zh"]
Text: TypeAlias = str | Mapping[str, str]
"""One text for everyone, or one for each of "en" and "zh"."""

_FIELD = re.compile(r"\{\{|\}\}|\{([\w-]+(?:\.[\w-]+)*)\}|[{}]")


def language_of(message: str) -> Language:
    return "zh" if is_chinese(message) else "en"


class Template:
    """A field names a key, or with dots a key inside it. Values are plain data, and are never read as templates."""

    def __init__(self, text: Text, owner: str) -> None:
        texts = text if isinstance(text, Mapping) else {"en": text}
        worded = all(isinstance(one, str) and one.strip() for one in texts.values())
        if not (texts and worded and texts.keys() <= {*get_args(Language)}):
            raise UsageError(f'{owner} is a text, or such as {{"en": "...", "zh": "..."}}; not {text!r:.80}.')
        marks = [found for one in texts.values() for found in _FIELD.finditer(one)]
        if stray := next((found for found in marks if len(found[0]) == 1), None):
            problem = f"{owner} has a brace that is not part of a field, in {stray.string!r:.80}"
            raise UsageError(f"{problem}. Write {{name}} or {{name.key}}, or double the brace.")
        self.fields = [found[1] for found in marks if found[1]]
        self._texts, self._owner = dict(texts), owner

    def fill(self, language: Language, values: Mapping[str, Any]) -> str:
        text = self._texts.get(language) or next(iter(self._texts.values()))
        return _FIELD.sub(lambda found: self._value(found[1], values) if found[1] else found[0][0], text)

    def _value(self, field: str, values: Any) -> str:
        for key in field.split("."):
            known = values if isinstance(values, Mapping) else {}
            if key not in known:
                raise UsageError(f'{self._owner} has {{{field}}}, but there is no "{key}". {suggest(key, known)}')
            values = known[key]
        return "" if values is None else as_text(values)
