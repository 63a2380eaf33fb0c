"""A loopback web site, and a resolver that knows only the names it is given."""

import socket
import ssl
import subprocess
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Site:
    routes: dict = field(default_factory=dict)  # a path's HTML, or its handler
    seen: list = field(default_factory=list)
    port: int = 0

    @property
    def host(self):
        return f"127.0.0.1:{self.port}"

    def __truediv__(self, path):
        return f"http://{self.host}/{path}"

    async def handle(self, request):
        self.seen.append(request.path_qs)
        route = self.routes.get(request.path)
        if callable(route):
            return await route(request)
        return web.Response(text=route or "Not here", status=200 if route else 404, content_type="text/html")


@asynccontextmanager
async def serving(routes=None, tls=None):
    site = Site(routes or {})
    runner = web.ServerRunner(web.Server(site.handle, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    site.port = runner.addresses[0][1]
    try:
        yield site
    finally:
        await runner.cleanup()


def self_signed(folder):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    options = ["-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=shop.test", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", "req", *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


def reply(status=200, **settings):
    async def handle(request):
        return web.Response(status=status, **settings)

    return handle


def redirect(target):
    return reply(302, headers={"location": target})


class FakeResolver:
    """Each name has a list of answers, given in turn; the last is repeated. No real lookup is ever made."""

    def __init__(self, monkeypatch, **names):
        self.names = {f"{name}.test": answers for name, answers in names.items()}
        self.asked = []
        self._real = socket.getaddrinfo
        monkeypatch.setattr(socket, "getaddrinfo", self._look_up)

    def _look_up(self, host, port, family=0, type=0, proto=0, flags=0):
        self.asked.append(host)
        answers = self.names.get(host, [host])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        numeric = flags | socket.AI_NUMERICHOST
        return [entry for one in answer.split() for entry in self._real(one, port, family, type, proto, numeric)]
