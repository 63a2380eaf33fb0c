"""OpenAPI 3.0 and 3.1: one tool for each operation."""

from pilothouse.connectors.openapi.exchange import ApiError
from pilothouse.connectors.openapi.importing import OpenAPITools, openapi_tools

__all__ = ["ApiError", "OpenAPITools", "openapi_tools"]
