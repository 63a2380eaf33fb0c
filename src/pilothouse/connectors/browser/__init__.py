"""A Chromium browser as a toolset."""

from pilothouse.connectors.settings import require_extra

require_extra("Browser", "playwright", "browser")

from pilothouse.connectors.browser.toolset import Browser  # noqa: E402

__all__ = ["Browser"]
