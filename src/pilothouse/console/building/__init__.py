"""The pages for building and governing. Importing this package registers them."""

from pathlib import Path

from nicegui import ui

from pilothouse.console.building import assistants, audit, intents, knowledge, memory, people, sections, system, tool

__all__ = ["assistants", "audit", "intents", "knowledge", "memory", "people", "sections", "system", "tool"]

ui.add_head_html(f"<style>{Path(__file__).with_name('building.css').read_text('utf-8')}</style>", shared=True)
