"""Print the table of chat layouts in docs/formats.md, from the entries that read them."""

from rejoinder.formats.chats.apps import APPS
from rejoinder.formats.chats.chat_fields import FIELD_LAYOUTS
from rejoinder.formats.chats.rendered import TEMPLATES

notes: dict[str, list[str]] = {}
for layout in (*APPS, *FIELD_LAYOUTS):
    notes.setdefault(layout.name, []).append(layout.note)
notes["Rendered by a template"] = [f"In a field or a text file: {', '.join(TEMPLATES)}."]

print("| layout | notes |\n|---|---|")
for name, said in notes.items():
    print(f"| {name} | {' '.join(dict.fromkeys(said))} |")
