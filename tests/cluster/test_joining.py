import asyncio
import ssl
import subprocess

import pytest

from pilothouse import PilothouseError, Runtime, StorageError, UsageError
from pilothouse.cluster import Temporal, work
from pilothouse.cluster.local import free_port


async def test_a_member_with_another_key_is_refused(members, monkeypatch):
    await members.replica()
    monkeypatch.setenv("PILOTHOUSE_JOURNAL_KEY", "another machine's key")
    with pytest.raises(StorageError, match=r"another journal key .* Set PILOTHOUSE_JOURNAL_KEY to the same value"):
        await members.replica()


async def test_mistakes_are_named(members, sqlite_url, runtime):
    with pytest.raises(UsageError, match="A cluster needs PostgreSQL"):
        await Runtime(sqlite_url, scheduler=members.temporal).worker()
    with pytest.raises(UsageError, match="needs a runtime with scheduler="):
        await work(runtime)
    with pytest.raises(UsageError, match="HOST:PORT"):
        Temporal("http://temporal")
    for wrong, said in [
        (Temporal(f"127.0.0.1:{free_port()}"), "Cannot use Temporal at 127.0.0.1"),
        (Temporal(members.temporal.address, namespace="bank"), "Namespace bank is not found"),
        (Temporal(members.temporal.address, ca="missing.pem"), "missing.pem, for TLS to Temporal, cannot be read"),
    ]:
        with pytest.raises(PilothouseError, match=said):
            await Runtime(members.url, scheduler=wrong).worker()


async def test_mutual_tls_and_an_api_key_come_from_the_environment(members, servers, tmp_path, monkeypatch):
    """The development server has neither, so a proxy stands before it."""
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    make += " -addext basicConstraints=critical,CA:FALSE"
    subprocess.run([*make.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    context.load_cert_chain(cert, key)
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def proxy(reader, writer):
        upstream = await asyncio.open_connection("127.0.0.1", servers.temporal.port)
        await asyncio.gather(copy(reader, upstream[1]), copy(upstream[0], writer), return_exceptions=True)

    async def job(scope):
        return "through"

    await members.worker(job)
    listener = await asyncio.start_server(proxy, "127.0.0.1", ssl=context)
    monkeypatch.setenv("PILOTHOUSE_TEMPORAL", f"127.0.0.1:{listener.sockets[0].getsockname()[1]}")
    monkeypatch.setenv("PILOTHOUSE_TEMPORAL_CA", str(cert))
    monkeypatch.setenv("PILOTHOUSE_TEMPORAL_API_KEY", "a-long-temporal-key")
    with pytest.raises(PilothouseError, match="Cannot use Temporal"):
        await Runtime(members.url, scheduler=Temporal.configured()).worker()
    monkeypatch.setenv("PILOTHOUSE_TEMPORAL_CERT", str(cert))
    monkeypatch.setenv("PILOTHOUSE_TEMPORAL_KEY", str(key))
    async with Runtime(members.url, scheduler=Temporal.configured()) as replica:
        assert (await replica.run(job)).output == "through"
        assert (await replica.worker()).client.api_key == "a-long-temporal-key"
    listener.close()
