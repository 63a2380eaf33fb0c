"""The HTTP API. `create_app(Platform(...))` gives an ASGI app, to serve or to mount in your own."""

from pilothouse.server.app import create_app
from pilothouse.service.platform import Platform

__all__ = ["Platform", "create_app"]
