"""The tool that reads a web page as text."""

import asyncio
from collections.abc import Sequence

from pilothouse.connectors.settings import WebAddress, approval_of_addresses, require_positive
from pilothouse.errors import ToolError, UsageError
from pilothouse.tools import Tool, tool
from pilothouse.tools.tool import Approvals
from pilothouse.web.addresses import AddressRule
from pilothouse.web.fetch import Fetched, FetchError, fetch
from pilothouse.web.pages import Page, decoded, page_text


def fetch_tool(
    *,
    sites: Sequence[str] | None = None,
    allow: Sequence[str] = (),
    approval: Approvals | None = None,
    limit: int = 2_000_000,
    timeout: float = 30,
) -> Tool:
    """`fetch_page`, which reads public addresses, and the private ones in `allow`.

    With `sites`, it reaches those hosts and `allow` alone, and needs no approval. Without, each call needs approval.
    """
    require_positive("fetch_tool", limit=limit, timeout=timeout)
    rule = AddressRule(allow, sites)

    @tool(effect="read", untrusted=True, approval=approval_of_addresses(rule, approval), timeout=timeout + 10)
    async def fetch_page(url: WebAddress) -> dict[str, str]:
        """Read a web page as text, with its headings, tables and links.

        Args:
            url: The full http:// or https:// address.
        """
        try:
            fetched = await fetch(url, allow=rule, limit=limit, timeout=timeout)
            page = await asyncio.to_thread(_as_page, fetched)
        except (FetchError, UsageError) as error:
            raise ToolError(str(error)) from None
        return {"url": fetched.url, "title": page.title, "text": page.markdown}

    return fetch_page


def _as_page(fetched: Fetched) -> Page:
    kind = fetched.media_type
    if kind in ("text/html", "application/xhtml+xml"):
        return page_text(fetched.body, url=fetched.url, charset=fetched.charset)
    if kind.startswith("text/") or kind.endswith(("/json", "+json", "/xml", "+xml")):
        return Page("", decoded(fetched.body, fetched.charset, kind))
    raise ToolError(f"That address holds {kind:.80}. Only web pages and text can be read.")
