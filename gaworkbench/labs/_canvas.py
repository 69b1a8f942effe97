"""A picture that reports what the mouse draws on it."""

from pathlib import Path

import anywidget
import traitlets


class Canvas(anywidget.AnyWidget):
    """Shows `png`. Each stroke arrives as the message {"stroke": [[x, y], ...]}, in the picture's own pixels."""

    _esm = Path(__file__).with_name("canvas.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("lab.css").read_text(encoding="utf-8")

    png = traitlets.Bytes().tag(sync=True)
    frame = traitlets.Int(0).tag(sync=True)  # Tells the browser of a new picture, also of one equal to the last.
    editable = traitlets.Bool(False).tag(sync=True)

    def show(self, png: bytes) -> None:
        with self.hold_sync():
            self.png, self.frame = png, self.frame + 1
