"""Serves the repositories in a folder over HTTP, on loopback."""

import http.server
import subprocess
import threading
from contextlib import contextmanager


@contextmanager
def serving(folder, env):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
            request["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
            settings = {**env, **request, "GIT_PROJECT_ROOT": str(folder), "GIT_HTTP_EXPORT_ALL": "1"}
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = subprocess.run(["git", "http-backend"], input=body, env=settings, capture_output=True)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply.stdout)

        do_POST = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
