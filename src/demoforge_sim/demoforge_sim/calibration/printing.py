"""Writes the board as a PDF that prints at true scale."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from demoforge_core.errors import DemoforgeError
from demoforge_sim.calibration.board import Board

RULER_MM = 100

_PIXELS_A_MM = 20
_SIDE_MM, _TOP_MM, _BOTTOM_MM = 15, 9, 21
_LEAST_WIDTH_MM = 240
_LARGEST_SHEET_MM = (1189, 841)
"""A0."""


def sheet_mm(board: Board) -> tuple[float, float]:
    """Give the page's width and height. The default board's fits both A4 and Letter."""
    width = max(board.columns * board.square_mm, _LEAST_WIDTH_MM) + 2 * _SIDE_MM
    return width, board.rows * board.square_mm + _TOP_MM + _BOTTOM_MM


def write_pdf(board: Board, path: Path, title: str) -> None:
    width, height = sheet_mm(board)
    if max(width, height) > _LARGEST_SHEET_MM[0] or min(width, height) > _LARGEST_SHEET_MM[1]:
        raise DemoforgeError(
            f"{board.squares} squares of {board.square_mm:g} mm need a sheet of {width:.0f} x "
            f"{height:.0f} mm, which is larger than A0. Ask for fewer or smaller squares."
        )
    square_px = round(board.square_mm * _PIXELS_A_MM)
    scale = square_px / board.square_mm
    page = Image.new("1", (round(width * scale), round(height * scale)), 1)
    pattern = Image.fromarray(board.image(square_px) > 127)
    page.paste(pattern, ((page.width - pattern.width) // 2, round(_TOP_MM * scale)))
    _draw_ruler(ImageDraw.Draw(page), board, height - _BOTTOM_MM + 6, scale)
    page.save(path, "PDF", resolution=25.4 * scale, title=title)


def _draw_ruler(draw: ImageDraw.ImageDraw, board: Board, top_mm: float, scale: float) -> None:
    font = ImageFont.load_default(3 * scale)
    for mm in range(RULER_MM + 1):
        x, length = (_SIDE_MM + mm) * scale, 2 if mm % 5 else 3 if mm % 10 else 4.5
        draw.line((x, top_mm * scale, x, (top_mm + length) * scale), width=4)
        if mm % 10 == 0:
            draw.text((x, (top_mm + 5) * scale), str(mm), font=font, anchor="mt")
    words = (
        f"Print at 100%, with no fitting to the page. This ruler must be {RULER_MM} mm long.\n"
        f"demoforge camera calibrate --squares {board.squares} --square-mm {board.square_mm:g}"
    )
    corner = (_SIDE_MM + RULER_MM + 10) * scale, top_mm * scale
    draw.multiline_text(corner, words, font=font, spacing=scale)
