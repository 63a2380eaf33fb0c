import ast
import tomllib
from pathlib import Path
from string import Formatter

import pytest

import pilothouse.console

ROOT = Path(pilothouse.console.__file__).parent
CATALOGUES = {file.parent: tomllib.loads(file.read_text("utf-8")) for file in ROOT.rglob("zh.toml")}


def phrases(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("t", "phrase"):
            assert not isinstance(node.args[0], ast.JoinedStr), f"{file}:{node.lineno} translates an f-string"
            if isinstance(node.args[0], ast.Constant):
                yield node.args[0].value


def test_every_phrase_has_its_chinese():
    known = {english for catalogue in CATALOGUES.values() for english in catalogue}
    assert {it: file.name for file in ROOT.rglob("*.py") for it in phrases(file) if it not in known} == {}


@pytest.mark.parametrize("folder", sorted(CATALOGUES), ids=lambda folder: folder.name)
def test_a_translation_keeps_the_names_in_braces(folder):
    def names(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name}

    assert [english for english, text in CATALOGUES[folder].items() if names(english) != names(text)] == []
