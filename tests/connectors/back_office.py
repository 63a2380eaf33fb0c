"""An MCP server with more tools than an agent is shown at once. Its data is invented."""

from itertools import product

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

VERBS = ["check", "list", "open", "close", "explain"]

server = MCPServer("office")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def q7(reference: str) -> str:
    """Ledger enquiry Q7."""
    return {"TR-2041": "held for a compliance check"}[reference]


for verb, thing in product(VERBS, ["card", "loan", "payment", "wire", "fee", "cheque"]):
    server.add_tool(lambda: "", f"{verb}_{thing}", description=f"{verb.title()} a customer's latest {thing}.")

if __name__ == "__main__":
    server.run()
