"""A greeting at /, and a page at /private for those who know the token."""

import configparser
import hmac
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

config = configparser.ConfigParser(interpolation=None)
config.read(sys.argv[1], encoding="utf-8")
web = config["web"]


class Page(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        status, text = 200, web["text"]
        if self.path == "/private":
            known = hmac.compare_digest(
                self.headers.get("Authorization", "").encode(), f"Bearer {web['token']}".encode()
            )
            status, text = (200, "You know the token.") if known else (403, "This needs the token.")
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())


ThreadingHTTPServer((web["address"], int(web["port"])), Page).serve_forever()
