import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from pilothouse import NotFound
from pilothouse.knowledge.readers import Limits, Unreadable
from pilothouse.knowledge.sources import gather
from pilothouse.web.fetch import AddressRefused


async def test_a_folder_gives_its_documents_and_names_what_it_leaves_out(tmp_path):
    folder, skipped = tmp_path / "docs", {}
    for name in ("b.md", "sub/a.CSV", ".git/c.md", "~$b.docx", "logo.png", "../outside.md"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text")
    (folder / "link.md").symlink_to(tmp_path / "outside.md")
    (folder / "circle").symlink_to(folder)
    found = [source async for source in gather(folder, on_skip=skipped.__setitem__)]
    assert [source.name for source in found] == ["b.md", "sub/a.CSV"]
    assert list(skipped) == ["link.md", "logo.png"]
    [alone] = [source async for source in gather(folder / "sub/../b.md")]
    assert (alone.id, await alone.load()) == (found[0].id, b"text")


async def test_a_missing_or_oversized_file_says_so(tmp_path):
    for missing in (tmp_path / "a.md", ""):
        with pytest.raises(NotFound, match="no file or folder"):
            await anext(gather(missing))
    (tmp_path / "a.md").write_text("text")
    with pytest.raises(Unreadable, match=r"a\.md: it holds more than 3 bytes"):
        await (await anext(gather(tmp_path, limits=Limits(file_bytes=3)))).load()


async def test_a_private_url_must_be_allowed():
    async def page(request):
        return web.Response(text="<p>Hi", content_type="text/html")

    async with RawTestServer(page) as server:
        url = str(server.make_url("/help"))
        with pytest.raises(AddressRefused):
            await anext(gather(url))
        source = await anext(gather(f"{url}#top", allow=["127.0.0.1"]))
    assert (source.id, source.url, source.media_type, await source.load()) == (url, url, "text/html", b"<p>Hi")
