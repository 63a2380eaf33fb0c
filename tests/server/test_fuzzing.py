"""schemathesis, seeded. PILOTHOUSE_TEST_FUZZ sets how many requests it makes of each route, for a longer search."""

import asyncio
import os
import sys

import pytest

from tests.server.test_permissions import anns_things

EXAMPLES = os.environ.get("PILOTHOUSE_TEST_FUZZ")
ENDLESS = "/v1/conversations/{conversation}/events"
WIPING = "^/v1/(config|config/rollback|config/items/.*|audit/erase|audit/retain)$"
"""These go last, so that the others still have something to work on."""
PINNED = ("assistant", "conversation", "run", "base", "toolset", "key", "user", "section")
"""A fixed key and user keep the fuzzer from locking itself out, and a fixed section from configuring a connection."""


async def fuzz(shop, folder, *selection):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{shop.url}/openapi.json", *selection, "--seed", "8"),
        *("--header", f"Authorization: Bearer {shop.admin.credential}", "--checks", "not_a_server_error"),
        *("--phases", "coverage,fuzzing" if EXAMPLES else "fuzzing", "--max-examples", EXAMPLES or "2"),
        *("--suppress-health-check", "all", "--no-shrink", "--generation-database", "none", "--no-color"),
        cwd=folder,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    printed = (await process.communicate())[0].decode()
    print(printed)
    assert process.returncode == 0
    assert " passed" in printed


@pytest.mark.timeout(900)
async def test_no_request_gets_a_server_error(any_shop, tmp_path):
    pytest.importorskip("schemathesis")
    shop = any_shop
    shop.clients["ann"] = shop.admin  # so that the fuzzer owns the ids that it is given, and gets past every check
    ids = await anns_things(shop)
    pins = [f'"path.{name}" = "{ids[name]}"' for name in PINNED]
    (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *pins]))
    await fuzz(shop, tmp_path, "--exclude-path", ENDLESS, "--exclude-path-regex", WIPING)
    await fuzz(shop, tmp_path, "--include-path-regex", WIPING)
    assert await shop.admin.status("GET", "/v1/users") == 200
