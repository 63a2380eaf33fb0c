"""Reading the web safely: which addresses may be reached, fetching from them, and pages as text."""
