"""The tools that read, search and write files under one folder."""

from pilothouse.connectors.files.tools import file_tools

__all__ = ["file_tools"]
