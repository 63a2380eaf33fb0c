import random
from html.parser import HTMLParser

import pytest

from pilothouse.server.chat import markup
from tests.server.chat.visiting import STORY

TAGS = {"p", "a", "strong", "em", "s", "code", "pre", "br", "hr", "ul", "ol", "li", "blockquote", "h1", "h2"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}
TRICKS = [
    "<img src=x onerror=alert(1)>",
    "<style>*{display:none}</style><form action=x>",
    "![a](https://a.example/a.png)",
    '[![<b>](https://a.example "x")](https://a.example)',
    "[a](javascript:alert(1)) [a](JaVa&#x53;cript:alert(1)) <javascript:alert(1)>",
    "[a](data:image/png;base64,AAAA) [a](/v1/sign-out) [a](//a.example)",
    '[a](https://a.example/"onclick="x "t\\" onclick=\\"x")',
    '```"><script>\n</pre><script>\n```',
    "[1]\n\n[1]: https://a.example",
    "**<i>：**",
    STORY,
]


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


def drafted(pieces):
    """What a page shows in the end, and how many characters of HTML it was sent."""
    draft, settled, sent = markup.Draft(), "", 0
    for piece in pieces:
        if draft.add(piece):
            parts = draft.render()
            settled, sent = settled + parts["settled"], sent + len(parts["settled"] + parts["open"])
    return settled + "".join(draft.render().values()), sent


@pytest.mark.parametrize("text", TRICKS)
def test_only_plain_tags_and_outside_links_come_out(text):
    for tag, attributes in Tags(drafted([text])[0]).found:
        assert tag in TAGS
        assert attributes.keys() <= {"class", "href", "title", "target", "rel"}
        assert tag != "a" or (attributes["href"].startswith("https://") and "[1]" not in text)


def test_a_draft_comes_to_the_same_however_its_text_is_cut(monkeypatch):
    monkeypatch.setattr(markup, "DRAFT_SECONDS", 0)
    blocks = [*TRICKS, "1. a\n\n2. b\n\n   more\n\n3. c", "Title\n===", "```\na\n\nb\n```", "> a\r\n> b", "---"]
    for rng in map(random.Random, range(10)):
        text = "\n\n".join(rng.sample(blocks, 8))
        size = rng.randint(1, 9)
        assert drafted(text[n : n + size] for n in range(0, len(text), size))[0] == drafted([text])[0]


@pytest.mark.parametrize("piece", ["A sentence.\n\n", "- one long list\n"])
def test_a_drafts_cost_grows_with_its_length_and_no_faster(piece, monkeypatch):
    monkeypatch.setattr(markup, "DRAFT_SECONDS", 0)
    assert drafted([piece] * 400)[1] < 5 * drafted([piece] * 100)[1]
