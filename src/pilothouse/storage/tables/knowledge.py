"""Knowledge bases, their documents and chunks."""
