"""Our own stand-in for the Dataflow Compiler. It numbers layers unlike the real one, so that no guess is right."""

import ast
import json
import re
from pathlib import Path

import onnx


class ClientRunner:
    def __init__(self, hw_arch):
        self.built = {"arch": hw_arch}

    def translate_onnx_model(self, path, name):
        onnx.checker.check_model(path, full_check=True)
        graph = onnx.load(path).graph
        shapes = {port.name: [dim.dim_value for dim in port.type.tensor_type.shape.dim] for port in [*graph.input, *graph.output]}

        def layer(kind, node, tensor):
            _, channels, height, width = shapes[tensor]
            return {"type": kind, "original_names": [node], "output_shapes": [[-1, height, width, channels]]}

        self.name = name
        self.layers = {f"{name}/input_layer1": layer("input_layer", "image", graph.input[0].name)}
        for number, node in enumerate(reversed(graph.node), 1):
            self.layers[f"{name}/output_layer{number}"] = layer("output_layer", node.name, node.output[0])
            self.layers[f"{name}/conv{number}"] = layer("conv", node.name, node.output[0])

    def get_hn_dict(self):
        return {"layers": self.layers}

    def shape(self, layer):
        return self.layers[f"{self.name}/{layer}"]["output_shapes"][0][1:]

    def load_model_script(self, script):
        ast.parse(script)
        nms = json.loads(Path(re.search(r'nms_postprocess\("(.*?)"', script)[1]).read_text())
        for decoder in nms["bbox_decoders"]:
            grid = [side // decoder["stride"] for side in nms["image_dims"]]
            assert self.shape(decoder["reg_layer"]) == [*grid, 4 * nms["regression_length"]]
            assert self.shape(decoder["cls_layer"]) == [*grid, nms["classes"]]
            assert f"change_output_activation({decoder['cls_layer']}, sigmoid)" in script

        self.built |= {"classes": nms["classes"], "strides": [decoder["stride"] for decoder in nms["bbox_decoders"]]}

    def optimize(self, samples):
        assert samples.max() == 255
        self.built["samples"] = samples.shape

    def save_har(self, path):
        Path(path).write_text("")

    def compile(self):
        return json.dumps(self.built).encode()
