"""Enough of S3, on the loopback address, to list and read the files of a folder."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


@contextmanager
def serving(objects):
    """`objects` maps keys to bytes. Gives the options of a URL that reaches them, in any bucket."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            key, status = unquote(url.path).lstrip("/").partition("/")[2], 200
            if not key:
                prefix = parse_qs(url.query).get("prefix", [""])[0]
                listed = [(name, len(data)) for name, data in objects.items() if name.startswith(prefix)]
                items = "".join(f"<Contents><Key>{name}</Key><Size>{size}</Size></Contents>" for name, size in listed)
                body = f"<ListBucketResult><KeyCount>{len(listed)}</KeyCount>{items}</ListBucketResult>".encode()
            elif key not in objects:
                body, status = b"", 404
            elif wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
                body, status = objects[key][int(wanted[1]) : int(wanted[2]) + 1], 206
            else:
                body = objects[key]
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"?endpoint_override=127.0.0.1:{server.server_port}&scheme=http&region=us-east-1"
        finally:
            server.shutdown()
