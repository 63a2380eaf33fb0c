"""Rows as sections: question-and-answer entries where the columns say so, and labelled values otherwise."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from pilothouse.knowledge.readers.parsed import Parsed, Section, listed

COLUMNS = {
    "question": "question questions q faq 问题 問題 问 問 标准问 标准问题 常见问题 常見問題 提问",
    "answer": "answer answers a reply response 答案 回答 答 回复 回覆 答复 解答 标准答案",
    "title": "title heading 标题 標題",
    "text": "text content body 正文 内容 內容 文本",
    "url": "url link 链接 連結 鏈接 网址 網址",
    "scene": "scene 场景 場景",
    "tools": "tools tool boundtools 工具 绑定工具 綁定工具",
}
ROLES = {name: role for role, names in COLUMNS.items() for name in names.split()}
DECORATION = re.compile(r"\([^()]*\)|[\W_]")  # as in "Question (required)" or "*答案："
BETWEEN_TOOLS = re.compile(r"[,;|\n，；、]")


@dataclass(frozen=True, slots=True)
class Record:
    """A table's row or a JSON object: its fields as (column, text), and where it is. A column may have no name."""

    fields: tuple[tuple[str, str], ...]
    row: int | None
    sheet: str = ""
    caption: str = ""  # what stands above the table's header


@lru_cache(maxsize=1024)
def role_of(column: str) -> str:
    """Which of `COLUMNS` this one is, in either language and any case, or ""."""
    return ROLES.get(DECORATION.sub("", unicodedata.normalize("NFKC", column[:100]).casefold()), "")


def asks_and_answers(columns: Iterable[str]) -> bool:
    return {"question", "answer"} <= set(map(role_of, columns))


def from_records(records: Iterable[Record], warnings: Iterable[str] = ()) -> Parsed:
    sections, unanswered = [], dict[str, list[int]]()
    for record in records:
        section = _section(record)
        if section.text:
            sections.append(section)
        elif section.heading and record.row:
            unanswered.setdefault(record.sheet, []).append(record.row)
    left_out = (f"Left out for having no answer: {listed('row', rows, sheet)}." for sheet, rows in unanswered.items())
    return Parsed("", sections, [*warnings, *left_out])


def _section(record: Record) -> Section:
    columns = [column for column, _ in record.fields]
    if asks_and_answers(columns):
        return _entry(record, "question", "answer")
    if any(role_of(column) == "text" and text.strip() for column, text in record.fields):
        return _entry(record, "title", "text")
    return Section(_labelled(record.fields), record.caption, sheet=record.sheet, row=record.row)


def _entry(record: Record, heading: str, body: str) -> Section:
    """Only here do url, scene and tools columns bind anything: in another table they are ordinary data."""
    found, others = dict[str, str](), []
    for column, text in record.fields:
        if (role := role_of(column)) in (heading, body, "url", "scene", "tools") and role not in found:
            found[role] = text.strip()
        else:
            others.append((column, text))
    return Section(
        text=found[body] and f"{found[body]}\n{_labelled(others)}".strip(),
        heading=found.get(heading, ""),
        sheet=record.sheet,
        row=record.row,
        url=found.get("url", ""),
        scene=found.get("scene", ""),
        tools=tool_names(found.get("tools", "")),
    )


def tool_names(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, BETWEEN_TOOLS.split(cell))))


def _labelled(fields: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{column}: {text.strip()}" if column else text.strip() for column, text in fields if text.strip())
