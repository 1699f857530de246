"""Runs each vendor's kit against stand-ins of our own, which check what they are given. No real compiler is run.

usage: check_kits.py BINARY      needs: pip install numpy onnx pillow
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

STAND_INS = Path(__file__).resolve().parent / "stand_ins"
AWKWARD = "it's \"$(exit 9)\""


def write_detector(path):
    """A head of two levels and three classes, with node names that would break a script that took them for code."""
    nodes, weights, outputs = [], [], []
    for stride in (8, 16):
        for branch, channels in (("box", 64), ("class", 3)):
            name = f"/{branch}{stride} {AWKWARD}"
            weights.append(numpy_helper.from_array(np.ones((channels, 3, stride, stride), "f"), f"{name}.weight"))
            nodes.append(helper.make_node("Conv", ["image", f"{name}.weight"], [f"{name}.out"], name, strides=[stride] * 2))
            outputs.append(helper.make_tensor_value_info(f"{name}.out", onnx.TensorProto.FLOAT, None))

    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 64, 64])
    onnx.save(helper.make_model(helper.make_graph(nodes, "detector", [image], outputs, weights)), path)


def main():
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "a folder"
        (folder / "images").mkdir(parents=True)
        Image.new("RGB", (50, 30), "red").save(folder / "images/one.png")
        write_detector(folder / "detector.onnx")

        search = os.pathsep.join([str(STAND_INS), str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = {**os.environ, "PYTHONPATH": str(STAND_INS), "PATH": search, "PYTHONDONTWRITEBYTECODE": "1"}

        def run(*command):
            subprocess.run(command, cwd=folder, env=environment, check=True)

        for device in ("hailo8l", "mx3", "metis"):
            run(binary, "export", "detector.onnx", "--device", device, "--size", "128x96", "--kit", device)

        run(sys.executable, "hailo8l/compile.py", "images")
        built = json.loads((folder / "hailo8l/build/model.hef").read_text())
        assert built == {"arch": "hailo8l", "samples": [1, 96, 128, 3], "classes": 3, "strides": [8, 16]}, built

        run("bash", "mx3/compile.sh")
        assert (folder / "mx3/compile.log").read_text() == "4 chips for [1, 3, 96, 128]\n"

        run("bash", "metis/compile.sh", "images")
        assert (folder / "metis/compile.log").read_text() == "1 core at 0.25 for (3, 96, 128)\n"

    print("The three kits ran against their stand-ins.")


if __name__ == "__main__":
    main()
