"""The assistants' chat page: static files over the public API, and the Markdown that the API renders for it."""
