"""A client for a nearcast server, and the game's end of its backend link."""

from .backend import Backend, Refused, issue_token
from .client import Client
from .stream import Closed
from .view import Entity, Update, View, Violation

__all__ = [
    "Backend",
    "Client",
    "Closed",
    "Entity",
    "Refused",
    "Update",
    "View",
    "Violation",
    "issue_token",
]
