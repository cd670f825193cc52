"""Paints a tmux capture as a terminal would. Lines, blocks and dots are drawn, not typeset, so
that they meet."""

import re
from dataclasses import dataclass, replace

from PIL import Image, ImageDraw, ImageFont

from harness.tmux import cells

WIDTH, HEIGHT, MARGIN = 9, 18, 10
PAPER, INK = (18, 20, 26), (215, 218, 224)
BASIC = ["000000", "e06c75", "98c379", "e5c07b", "61afef", "c678dd", "56b6c2", "d7dae0"] * 2
DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]
# Each as the sides that it reaches: left, right, up, down.
LINES = {"─": "lr", "│": "ud", "╭": "rd", "╮": "ld", "╰": "ru", "╯": "lu", "┴": "lru", "┬": "lrd"}


@dataclass(frozen=True)
class Style:
    ink: tuple = INK
    paper: tuple = PAPER
    is_bold: bool = False
    is_reversed: bool = False


def colour(number):
    if number < 16:
        return tuple(bytes.fromhex(BASIC[number]))
    if number >= 232:
        return (8 + 10 * (number - 232),) * 3
    steps = ((number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6)
    return tuple(step and 55 + 40 * step for step in steps)


def restyle(style, parameters):
    codes = iter(int(code or 0) for code in parameters.split(";"))
    for code in codes:
        side = "ink" if code < 40 else "paper"
        if code == 0:
            style = Style()
        elif code in (1, 22):
            style = replace(style, is_bold=code == 1)
        elif code in (7, 27):
            style = replace(style, is_reversed=code == 7)
        elif code in (38, 48):
            next(codes)
            style = replace(style, **{side: colour(next(codes))})
        elif code in (39, 49):
            style = replace(style, **{side: getattr(Style(), side)})
        elif 30 <= code < 48:
            style = replace(style, **{side: colour(code % 10)})
    return style


def paint_shape(pen, x, y, letter, ink):
    """False if it is a letter for the font."""
    right, bottom, middle = x + WIDTH - 1, y + HEIGHT - 1, (x + WIDTH // 2, y + HEIGHT // 2)
    if "▁" <= letter <= "█":
        pen.rectangle((x, y + HEIGHT * (ord("█") - ord(letter)) // 8, right, bottom), ink)
    elif "▉" <= letter <= "▏":
        pen.rectangle((x, y, right - WIDTH * (ord(letter) - ord("█")) // 8, bottom), ink)
    elif "⠀" <= letter <= "⣿":
        for bit, (column, row) in enumerate(DOTS):
            left, top = x + 1 + column * WIDTH // 2, y + 1 + row * HEIGHT // 4
            if ord(letter) >> bit & 1:
                pen.rectangle((left, top, left + 2, top + 2), ink)
    elif letter in LINES:
        ends = {"l": (x, middle[1]), "r": (right, middle[1])}
        ends |= {"u": (middle[0], y), "d": (middle[0], bottom)}
        for side in LINES[letter]:
            pen.line((middle, ends[side]), ink)
    else:
        return False
    return True


def render(capture, size):
    """`capture` is from Terminal.text(colours=True), and `size` is in cells."""
    image = Image.new("RGB", (size[0] * WIDTH + 2 * MARGIN, size[1] * HEIGHT + 2 * MARGIN), PAPER)
    pen = ImageDraw.Draw(image)
    plain, bold, wide = (
        ImageFont.truetype(name, 15)
        for name in ("DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf", "wqy-microhei.ttc")
    )
    style, x, y = Style(), MARGIN, MARGIN
    for parameters, letter in re.findall(r"\x1b\[([0-9;]*)m|(.)", capture, re.DOTALL):
        if not letter:
            style = restyle(style, parameters)
        elif letter == "\n":
            x, y = MARGIN, y + HEIGHT
        else:
            ink, paper = (style.paper, style.ink) if style.is_reversed else (style.ink, style.paper)
            width = cells(letter) * WIDTH
            pen.rectangle((x, y, x + width - 1, y + HEIGHT - 1), paper)
            if not paint_shape(pen, x, y, letter, ink):
                font = wide if width > WIDTH else bold if style.is_bold else plain
                pen.text((x, y + 14), letter, ink, font, anchor="ls")
            x += width
    return image
