"""`${VARIABLE}` references in a connector's settings. Values that look like credentials become secrets."""

import re
from collections.abc import Mapping

from pilothouse.errors import UsageError
from pilothouse.models.keys import configured
from pilothouse.secrets import Secret

_REFERENCE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}")
_CREDENTIAL = re.compile(r"key|token|secret|passw|auth|credential|cookie|(\b|_)pat(\b|_)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")


def expand(text: str, name: str = "") -> str:
    """`text` with its references replaced. `name` is what it is the value of."""
    expanded = _REFERENCE.sub(_value, text)
    _guard(name, expanded)
    return expanded


def expand_all(values: Mapping[str, str]) -> dict[str, str]:
    return {name: expand(text, name) for name, text in values.items()}


def _value(reference: re.Match[str]) -> str:
    variable, default = reference.groups()
    if (value := configured(variable) or default) is None:
        raise UsageError(f"{variable} is not set. Set it in the environment or in .env.")
    _guard(variable, value)
    return value


def _guard(name: str, value: str) -> None:
    """Not every value is a secret: scrubbing a folder's path would damage the results that name it."""
    if _CREDENTIAL.search(name):
        Secret(re.sub(r"^(?i:bearer|basic|token) +", "", value))
    for password in _URL_PASSWORD.findall(value):
        Secret(password)
