"""Users, their keys and sign-ins, and stored secrets."""
