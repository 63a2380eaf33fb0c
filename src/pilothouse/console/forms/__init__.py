"""Forms that are made from a JSON Schema, so that a plugin needs no page of its own."""

from pathlib import Path

from nicegui import ui

from pilothouse.console.forms.fields import draw_form
from pilothouse.console.forms.form import Form
from pilothouse.console.forms.shapes import Schema, Shapes
from pilothouse.console.forms.slots import Slot

__all__ = ["Form", "Schema", "Shapes", "Slot", "draw_form"]

ui.add_head_html(f"<style>{Path(__file__).with_name('forms.css').read_text('utf-8')}</style>", shared=True)
