"""`python relay.py PORT URL`: hands a conformance scenario to the test, and ends when that has played it."""

import json
import os
import socket
import sys

context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as test:
    test.sendall(json.dumps([os.environ["MCP_CONFORMANCE_SCENARIO"], sys.argv[2], context]).encode() + b"\n")
    test.recv(1)
