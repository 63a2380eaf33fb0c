"""The REST API, a module for each group of use cases. A route only translates: the service layer decides."""
