"""Other people's protocols, so that existing clients work. Like a route, a face only translates."""
