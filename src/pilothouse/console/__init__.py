"""The console: pages for the people who watch and steer agents. NiceGUI is loaded at the first visit."""

from pilothouse.console.door import Console

__all__ = ["Console"]
