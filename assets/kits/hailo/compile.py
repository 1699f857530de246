"""Parses model.onnx, optimises it on a folder of your images, and compiles it to build/model.hef.

Written by chipfit. It has not been run against the real Dataflow Compiler.
"""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from hailo_sdk_client import ClientRunner
from PIL import Image

KIT: Path = Path(__file__).resolve().parent
BUILD: Path = KIT / "build"
IMAGE_ENDINGS: set[str] = {".bmp", ".jpeg", ".jpg", ".png"}


def real_names(guesses: dict[str, str], layers: dict[str, Any]) -> dict[str, str]:
    """For each layer name that chipfit inferred, the one that the parser gave to the same ONNX node."""
    names: dict[str, str] = {}
    for guess, node in guesses.items():
        found = [
            name
            for name, layer in layers.items()
            if node in layer.get("original_names", []) and layer["type"] != "output_layer"
        ]
        if not found:
            sys.exit(f"The parsed network has no layer for the ONNX node {node}.")
        names[guess] = found[0].split("/")[-1]

    return names


def renamed(file: str, names: dict[str, str]) -> str:
    """A file of the kit with the real names."""
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), (KIT / file).read_text("utf-8"))


def calibration_set(paths: list[Path], shape: list[int]) -> np.ndarray:
    """The images at the network's input size, with values from 0 to 255."""
    height, width, channels = shape
    if channels not in (1, 3):
        sys.exit(f"The input has {channels} channels, so it is no image. Load your own samples in calibration_set.")

    images = np.empty((len(paths), height, width, channels), np.float32)
    for index, path in enumerate(paths):
        with Image.open(path) as image:
            resized = image.convert("L" if channels == 1 else "RGB").resize((width, height))
        images[index] = np.asarray(resized).reshape(shape)

    return images


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a folder of images like those that the model will see")
    parser.add_argument("--count", type=int, default=64, help="how many to use; more is better, and takes memory")
    arguments = parser.parse_args()

    paths = sorted(path for path in arguments.images.rglob("*") if path.suffix.lower() in IMAGE_ENDINGS)
    if not paths:
        sys.exit(f"There are no images in {arguments.images}.")

    settings = json.loads((KIT / "kit.json").read_text("utf-8"))
    runner = ClientRunner(hw_arch=settings["hw_arch"])
    runner.translate_onnx_model(str(KIT / "model.onnx"), "model")

    layers = runner.get_hn_dict()["layers"]
    inputs = [layer for layer in layers.values() if layer["type"] == "input_layer"]
    if len(inputs) != 1:
        sys.exit("The model has several inputs. Give optimize() a sample set for each.")

    BUILD.mkdir(exist_ok=True)
    names = real_names(settings["layers"], layers)
    script = renamed("model.alls", names).replace('"nms.json"', json.dumps((BUILD / "nms.json").as_posix()))
    (BUILD / "model.alls").write_text(script, "utf-8")
    if (KIT / "nms.json").exists():
        (BUILD / "nms.json").write_text(renamed("nms.json", names), "utf-8")

    runner.load_model_script(script)
    runner.optimize(calibration_set(paths[: arguments.count], inputs[0]["output_shapes"][0][1:]))
    runner.save_har(str(BUILD / "model.har"))
    (BUILD / "model.hef").write_bytes(runner.compile())
    print(f"Wrote {BUILD / 'model.hef'}")


if __name__ == "__main__":
    main()
