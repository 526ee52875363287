"""A client and a backend link for nearcast servers."""

from ._backend import Backend
from ._client import Client
from ._errors import Closed, Refused, Violation
from ._model import Entity, Map, Message, Move, Projectile, Ride, Update
from ._token import issue_token
from ._view import View

__all__ = [
    "Backend",
    "Client",
    "Closed",
    "Entity",
    "Map",
    "Message",
    "Move",
    "Projectile",
    "Refused",
    "Ride",
    "Update",
    "View",
    "Violation",
    "issue_token",
]
