"""A dev server on port 8000. It crashes on any item but tea, as in GET /price/milk."""

from wsgiref.simple_server import make_server

PRICES = {"tea": 5}


def app(request, respond):
    price = PRICES[request["PATH_INFO"].removeprefix("/price/")]
    respond("200 OK", [("Content-Type", "text/plain")])
    return [f"{price}\n".encode()]


with make_server("127.0.0.1", 8000, app) as server:
    print("Listening on http://127.0.0.1:8000")
    server.serve_forever()
