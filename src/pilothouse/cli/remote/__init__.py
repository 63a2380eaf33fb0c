"""The command's second backend: stand-ins, over the REST API, for the objects that it uses on a local database.

Each gives the same values as the object that it stands for, so a command is written and drawn once.
"""
