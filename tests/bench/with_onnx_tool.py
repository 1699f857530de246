"""onnx-tool's side of the benchmark.

usage: with_onnx_tool.py sizes EXPORT FILLED     write EXPORT with zeros for weights to FILLED; print seconds a size
       with_onnx_tool.py tensors EXPORT FILLED   print every tensor's shape in FILLED, as `chipfit tensors` does
"""

import statistics
import sys
import time

import numpy
import onnx
import onnx_tool


def fill(export: str, filled: str) -> None:
    """onnx-tool cannot open a model whose weights are absent."""
    model = onnx.load(export, load_external_data=False)
    for tensor in model.graph.initializer:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            zeros = numpy.zeros(tensor.dims, onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
            tensor.CopyFrom(onnx.numpy_helper.from_array(zeros, tensor.name))
    onnx.save(model, filled)


def infer(graph: onnx_tool.Graph, width: int, height: int) -> float:
    """Returns the seconds that it took."""
    inputs = {graph.input[0]: numpy.zeros((1, 3, height, width), numpy.float32)}
    start = time.perf_counter()
    graph.shape_infer(inputs)
    return time.perf_counter() - start


def main(task: str, export: str, filled: str) -> None:
    if task == "sizes":
        fill(export, filled)
    graph = onnx_tool.Model(filled).graph
    if task == "sizes":
        print(statistics.median(infer(graph, 32 * step, 640) for step in range(10, 42)))
    else:
        infer(graph, 1280, 736)
        for name in graph.dynamics:
            print(name, graph.tensormap[name].get_shape(), sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
