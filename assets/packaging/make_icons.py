"""Writes chipfit.ico and chipfit.icns from ../icon.svg. Needs rsvg-convert, and: pip install pillow"""

import io
import subprocess
from pathlib import Path

from PIL import Image

HERE: Path = Path(__file__).resolve().parent
WINDOWS_SIDES: list[int] = [16, 24, 32, 48, 64, 256]
MACOS_SIDES: list[int] = [32, 64, 128, 256, 512, 1024]


def render(side: int) -> Image.Image:
    command: list[str] = ["rsvg-convert", "--width", str(side), str(HERE.parent / "icon.svg")]
    return Image.open(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout))


def write(name: str, sides: list[int]) -> None:
    *smaller, largest = [render(side) for side in sides]
    largest.save(HERE / name, append_images=smaller, sizes=[(side, side) for side in sides])


if __name__ == "__main__":
    write("chipfit.ico", WINDOWS_SIDES)
    write("chipfit.icns", MACOS_SIDES)
