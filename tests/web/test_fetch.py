import asyncio
import gzip
import tracemalloc
from ipaddress import ip_address

import pytest

from pilothouse.errors import UsageError
from pilothouse.web.addresses import AddressRule, is_public
from pilothouse.web.fetch import AddressRefused, FetchError, fetch
from tests.web.sites import FakeResolver, redirect, reply, serving


@pytest.fixture
async def site():
    async with serving({"/": "<p>Hello"}) as opened:
        yield opened


@pytest.fixture(autouse=True)
def resolver(monkeypatch):
    return FakeResolver(monkeypatch, shop=["127.0.0.1"], moving=["127.0.0.1", "127.0.0.2"], mixed=["127.0.0.1 ::1"])


def test_only_public_addresses_count_as_public():
    private = (
        "0.0.0.0 10.0.0.1 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 192.0.0.100 192.168.1.1 198.18.0.1 224.0.0.1 "
        "255.255.255.255 :: ::1 fe80::1 fec0::1 fd00::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 "
        "64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1"
    )
    public = "1.2.3.4 172.32.0.1 2a00::1 ::ffff:1.2.3.4 64:ff9b::1.2.3.4"
    assert [one for one in f"{private} {public}".split() if is_public(ip_address(one))] == public.split()


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "[::ffff:7f00:1]", "①②⑦.0.0.1", "SHOP.test"],
)
async def test_loopback_is_refused_in_any_spelling(site, host):
    with pytest.raises(AddressRefused):
        await fetch(f"http://{host}:{site.port}/")
    assert site.seen == []


@pytest.mark.parametrize("allowed", ["shop.test", "*.test", "127.0.0.0/8", "127.0.0.1:{}", "http://shop.test:{}/"])
async def test_an_allowed_host_is_read(site, allowed):
    fetched = await fetch(f"http://shop.test:{site.port}/", allow=[allowed.format(site.port)])
    assert (fetched.media_type, fetched.charset, fetched.body) == ("text/html", "utf-8", b"<p>Hello")


async def test_every_address_of_a_name_must_pass(site):
    with pytest.raises(AddressRefused, match="not a public address"):
        await fetch(f"http://mixed.test:{site.port}/", allow=["127.0.0.1"])


async def test_it_connects_to_the_address_that_it_checked(site, resolver):
    await fetch(f"http://moving.test:{site.port}/", allow=["127.0.0.1"])
    assert (site.seen, resolver.asked.count("moving.test")) == (["/"], 1)


async def test_each_redirect_is_checked(site):
    async with serving() as inner:
        site.routes |= {"/near": redirect("/"), "/far": redirect(inner / ""), "/ftp": redirect(f"ftp://{inner.host}/")}
        assert (await fetch(site / "near", allow=[site.host])).url == site / ""
        for path in ("far", "ftp"):
            with pytest.raises(AddressRefused):
                await fetch(site / path, allow=[site.host])
        assert inner.seen == []


async def test_a_name_off_the_listed_sites_is_not_even_looked_up(site, resolver):
    with pytest.raises(AddressRefused, match="not among the sites"):
        await fetch(f"http://secret.evilshop.test:{site.port}/", allow=AddressRule(sites=["*.shop.test"]))
    assert resolver.asked == []


@pytest.mark.parametrize("url", ["", "shop.test", "file:///notes.txt", "http://", "http://a:b@shop.test", "http://[x"])
async def test_only_web_addresses_are_read(url):
    with pytest.raises(AddressRefused):
        await fetch(url, allow=["shop.test"])


@pytest.mark.parametrize("entry", ["", "*", "shop.test/admin", "10.0.0.1/8", "a b", "shop.test:x"])
def test_a_wrong_entry_is_named(entry):
    with pytest.raises(UsageError, match="allow holds"):
        AddressRule([entry])


async def test_the_size_limit_holds_after_decompression(site):
    site.routes["/"] = reply(body=gzip.compress(bytes(60_000_000), 1), headers={"content-encoding": "gzip"})
    tracemalloc.start()
    try:
        with pytest.raises(FetchError, match="larger than the limit of 1,000,000 bytes"):
            await fetch(site / "", allow=[site.host], limit=1_000_000)
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("route", "said"),
    [
        (redirect("/"), "redirects more than 5 times"),
        (reply(503), "status 503"),
        (reply(body=b"plain", headers={"content-encoding": "gzip"}), "could not be read"),
    ],
)
async def test_a_failure_says_why_and_leaves_out_the_query(site, route, said):
    site.routes["/"] = route
    with pytest.raises(FetchError, match=said) as raised:
        await fetch(site / "?key=hunter2", allow=[site.host])
    assert "hunter2" not in str(raised.value)


async def test_a_silent_server_is_given_up_on(site):
    site.routes["/"] = lambda request: asyncio.sleep(60)
    with pytest.raises(FetchError, match=r"within 0\.1 s"):
        await fetch(site / "", allow=[site.host], timeout=0.1)
