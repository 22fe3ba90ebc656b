"""Creates the stream WAKES on the guide's hub, for those who lack the `nats` tool."""

import json
import socket
import ssl
import sys
from pathlib import Path

host = sys.argv[1]
user, password = Path("admin.login").read_text().strip().split(":")
login = json.dumps({"user": user, "pass": password, "verbose": False})
week = 7 * 24 * 3600 * 10**9
stream = json.dumps({"name": "WAKES", "subjects": ["wakes.>"], "max_age": week})

plain = socket.create_connection((host, 4222), timeout=30)
plain.makefile().readline()  # The server's greeting comes before TLS.
hub = ssl.create_default_context(cafile="hub.pem").wrap_socket(plain, server_hostname=host)
hub.sendall(
    f"CONNECT {login}\r\nSUB answer 1\r\n"
    f"PUB $JS.API.STREAM.CREATE.WAKES answer {len(stream)}\r\n{stream}\r\n".encode()
)
for line in hub.makefile():
    if line.startswith("-ERR") or '"error"' in line:
        sys.exit(line.strip())
    if line.startswith("{"):
        print("created the stream WAKES")
        break
else:
    sys.exit("the hub closed the connection")
