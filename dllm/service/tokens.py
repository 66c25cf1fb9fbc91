"""A token lets a student's browser sit one test, until it expires. It is signed, so checking one needs no store."""

import hmac
from typing import NamedTuple, Self

from sqlalchemy import select

from dllm.service.database import Database, now
from dllm.service.refusals import UnauthorizedError
from dllm.service.tables import signing


class Token(NamedTuple):
    token: str
    token_expires_at: int


class Tokens:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret

    @classmethod
    def of(cls, database: Database, key_digest: bytes) -> Self:
        """A new key ends all tokens, and the store's own secret keeps a token from helping to guess the key."""
        with database.reading() as connection:
            return cls(connection.execute(select(signing.c.secret)).scalar_one().encode() + key_digest)

    def issue(self, session_id: str, hours: float, since: float | None = None) -> Token:
        expiry = round((since or now()) + hours * 3600)
        return Token(self._signed(f"{session_id}.{expiry}"), expiry)

    def session_of(self, token: str) -> str:
        claim = token.rpartition(".")[0]
        if not hmac.compare_digest(token.encode(), self._signed(claim).encode()):
            raise UnauthorizedError("Send this test's token as `Authorization: Bearer TOKEN`.")
        session_id, _, expiry = claim.partition(".")
        if int(expiry) <= now():
            raise UnauthorizedError("This link has expired. Ask your teacher for a new one.")
        return session_id

    def _signed(self, claim: str) -> str:
        return f"{claim}.{hmac.digest(self._secret, claim.encode(), 'sha256')[:16].hex()}"
