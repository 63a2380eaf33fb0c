"""Encryption of the credentials that the database holds. The key is the journal's, which lives outside it."""

import os
from base64 import b64decode, b64encode
from typing import TYPE_CHECKING

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from pilothouse.errors import StorageError
from pilothouse.storage.chain import KEY_VARIABLE

if TYPE_CHECKING:
    from pilothouse.storage.store import Store

_NONCE = 12


class Vault:
    def __init__(self, store: "Store") -> None:
        self._cipher = AESGCM(store.chain.derive("vault"))

    def seal(self, text: str) -> str:
        nonce = os.urandom(_NONCE)
        return b64encode(nonce + self._cipher.encrypt(nonce, text.encode(), None)).decode()

    def open(self, sealed: str) -> str:
        try:
            raw = b64decode(sealed)
            return self._cipher.decrypt(raw[:_NONCE], raw[_NONCE:], None).decode()
        except (InvalidTag, ValueError):
            raise StorageError(
                f"A stored credential is damaged, or was encrypted with another key. Set {KEY_VARIABLE}, "
                "restore the key file, or enter the credential again."
            ) from None
