"""Sheets of faces with titles."""

import textwrap
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from crossres.numerics.pixels import Bytes, to_pillow

_TILE, _GAP, _LINE, _TILE_LETTERS = 96, 8, 14, 14
_FONT = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"


def draw_grid(
    path: Path,
    rows: Sequence[Sequence[Bytes]] | Bytes,
    column_titles: Sequence[str] = (),
    row_titles: Sequence[str] = (),
    captions: Sequence[Sequence[str]] = (),
    title: str = "",
) -> None:
    """Write a PNG of (height, width, channels) pictures, each captioned by row and column.

    Pictures are enlarged without smoothing, so that a small one looks as small as it is.
    """
    # matplotlib's font, found without the time that importing matplotlib takes.
    file = metadata.distribution("matplotlib").locate_file(_FONT)
    font = ImageFont.truetype(str(file), 11)
    sides = [textwrap.wrap(text, 20, max_lines=6) for text in row_titles]
    left = _GAP + max((int(font.getlength(t)) + _GAP for lines in sides for t in lines), default=0)
    width = max(left + max(map(len, rows), default=0) * (_TILE + _GAP), 320)
    heading = textwrap.wrap(title, width // 7)
    tops = [_wrap(text) for text in column_titles]
    notes = [[_wrap(text) for text in row] for row in captions]
    top = 2 * _GAP + _LINE * (len(heading) + max(map(len, tops), default=0)) + 2
    step = _TILE + _GAP + _LINE * max((len(lines) for row in notes for lines in row), default=0)
    sheet = Image.new("RGB", (width, top + step * len(rows)), "white")
    pen = ImageDraw.Draw(sheet)

    def write(x: int, y: int, lines: list[str], colour: str = "#222222") -> None:
        for number, line in enumerate(lines):
            pen.text((x, y + number * _LINE), line, fill=colour, font=font)

    write(_GAP, _GAP, heading, "#9c2f00")
    for column, lines in enumerate(tops):
        write(left + column * (_TILE + _GAP), top - 2 - _LINE * len(lines), lines)
    for index, pictures in enumerate(rows):
        y = top + index * step
        if sides:
            write(_GAP, y + (_TILE - _LINE * len(sides[index])) // 2, sides[index])
        for column, picture in enumerate(pictures):
            x = left + column * (_TILE + _GAP)
            sheet.paste(tile(picture), (x, y))
            if notes:
                write(x, y + _TILE + 1, notes[index][column])
    about = PngImagePlugin.PngInfo()
    about.add_itxt("Description", title)
    sheet.save(path, "PNG", pnginfo=about, compress_level=3)


def _wrap(text: str) -> list[str]:
    return textwrap.wrap(text, _TILE_LETTERS, max_lines=3, placeholder="…")


def tile(picture: Bytes) -> Image.Image:
    """Return a face at the size of a sheet's tile."""
    image = to_pillow(picture)
    kernel = Image.Resampling.NEAREST if image.width <= _TILE else Image.Resampling.LANCZOS
    return image.resize((_TILE, _TILE), kernel)
