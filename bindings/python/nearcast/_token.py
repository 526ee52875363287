"""Secrets, and the login tokens that they sign."""

import hmac
import math
import time


def secret_bytes(secret: str | bytes) -> bytes:
    # The server trims the text of a variable or a file, so the same text must work here.
    key = secret.strip().encode() if isinstance(secret, str) else secret
    if not isinstance(key, bytes):
        raise TypeError(f"a secret is str or bytes, not {type(secret).__name__}")
    if len(key) < 16:
        raise ValueError("a secret needs at least 16 bytes")
    return key


def issue_token(secret: str | bytes, player: int, *, lifetime: float = 60) -> str:
    """A token that lets a client log in as `player` for the next `lifetime` seconds."""
    if type(player) is not int or not 0 <= player < 2**63:
        raise ValueError(f"a player's id is an int from 0 to 2**63 - 1, not {player!r}")
    if not 0 < lifetime < 2**32:
        raise ValueError(f"a lifetime is above 0 and below 2**32 seconds, not {lifetime!r}")
    claim = f"v1.{player}.{math.ceil(time.time() + lifetime)}"
    return f"{claim}.{hmac.digest(secret_bytes(secret), claim.encode(), 'sha256').hex()}"
