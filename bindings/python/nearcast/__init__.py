"""A client and a backend link for nearcast servers."""

from ._backend import Backend
from ._client import Client
from ._errors import Closed, Refused, Violation
from ._model import Entity, Heights, Map, Message, Move, Pose, Projectile, Ride, Update
from ._token import issue_token
from ._view import View

__all__ = [
    "Backend",
    "Client",
    "Closed",
    "Entity",
    "Heights",
    "Map",
    "Message",
    "Move",
    "Pose",
    "Projectile",
    "Refused",
    "Ride",
    "Update",
    "View",
    "Violation",
    "issue_token",
]
