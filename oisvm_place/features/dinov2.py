"""DINOv2 (Oquab et al.) as an ONNX graph, built from its weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from oisvm_place.arrays import Array
from oisvm_place.features.network import PATCH_PIXELS, PATCHES, WANTS_TOKENS

_HEAD_WIDTH = 64
# 7 of the 8 bits: AVX2 adds two products in 16 bits, and larger weights would overflow them.
_LARGEST_WEIGHT = 63


def dinov2_graph(
    weights: Mapping[str, Array], mean: Array, axes: Array, quantized: bool
) -> onnx.ModelProto:
    """Return the network, from a normalized image of any size to `tokens` and `patches`.

    A patch is its value vector in the last block but one, less `mean`, along the columns of `axes`.
    """
    graph = _Graph(weights, quantized)
    tapped = sum(name.endswith('norm1.weight') for name in weights) - 2
    tokens = graph.embedded('image')
    for number in range(tapped):
        tokens = graph.block(tokens, number)
    matrix, bias = graph.dense(f'encoder.layer.{tapped}.attention.attention.value')
    patches = graph.add(
        'Slice', graph.norm(tokens, f'encoder.layer.{tapped}.norm1'), [1], [2**30], [1]
    )
    graph.add(
        'Add', graph.add('MatMul', patches, matrix @ axes), (bias - mean) @ axes, to_name=PATCHES
    )

    # ONNX Runtime runs every node whatever is asked for, so the rest is a branch.
    shared, graph.nodes = graph.nodes, []
    last = graph.norm(graph.block(graph.block(tokens, tapped), tapped + 1), 'layernorm')
    finished, graph.nodes = helper.make_graph(graph.nodes, 'finished', [], [_floats(last)]), []
    same = graph.add('Identity', tokens)
    skipped, graph.nodes = helper.make_graph(graph.nodes, 'skipped', [], [_floats(same)]), shared
    graph.add('If', WANTS_TOKENS, then_branch=finished, else_branch=skipped, to_name='tokens')

    inputs = [
        _floats('image', [1, 3, 'height', 'width']),
        helper.make_tensor_value_info(WANTS_TOKENS, TensorProto.BOOL, []),
    ]
    outputs = [
        _floats('tokens', [1, 'tokens', len(mean)]),
        _floats(PATCHES, [1, 'patches', axes.shape[1]]),
    ]
    constants = [*graph.constants, numpy_helper.from_array(np.array(True), WANTS_TOKENS)]
    return helper.make_model(
        helper.make_graph(graph.nodes, 'dinov2', inputs, outputs, constants),
        ir_version=8,
        opset_imports=[helper.make_opsetid('', 17), helper.make_opsetid('com.microsoft', 1)],
    )


def _floats(name: str, shape: list[int | str] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, weights: Mapping[str, Array], quantized: bool) -> None:
        self._weights, self._quantized = weights, quantized
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._results = 0

    def add(self, operator: str, *inputs: Any, to_name: str = '', **attributes: Any) -> str:
        """Inputs that are not names are constants."""
        self._results += 1
        name = to_name or f'{operator}{self._results}'
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, values: Any) -> str:
        array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype.kind == 'f' else array
        self.constants.append(numpy_helper.from_array(array, f'constant{len(self.constants)}'))
        return self.constants[-1].name

    def embedded(self, image: str) -> str:
        kernels, bias = self._pair('embeddings.patch_embeddings.projection')
        grid = self.add('Conv', image, kernels, bias, strides=[PATCH_PIXELS] * 2)
        patches = self.add(
            'Add', self.add('Transpose', grid, perm=[0, 2, 3, 1]), self._positions(grid)
        )
        first = self._weights['embeddings.cls_token'] + self._learned_positions[0]
        return self.add('Concat', first, self.add('Reshape', patches, [1, -1, len(bias)]), axis=1)

    @property
    def _learned_positions(self) -> Array:
        return self._weights['embeddings.position_embeddings'][0]

    def _positions(self, grid: str) -> str:
        """Resample the position embeddings bicubically, but by two matrix products.

        Resizing all their channels would take a quarter of each frame's time.
        """
        learned = self._learned_positions[1:]
        side = round(len(learned) ** 0.5)
        down, across = (
            self.add('Resize', np.eye(side), '', '', size, mode='cubic')
            for axis in (2, 3)
            for length in [self.add('Shape', grid, start=axis, end=axis + 1)]
            for size in [self.add('Concat', length, [side], axis=0)]
        )
        rows = self.add('MatMul', down, learned.reshape(side, -1))
        return self.add('MatMul', across, self.add('Reshape', rows, [-1, side, learned.shape[1]]))

    def block(self, tokens: str, number: int) -> str:
        layer = f'encoder.layer.{number}'
        names = [f'{layer}.attention.attention.{name}' for name in ('query', 'key', 'value')]
        normed, parts = self._norm_before(tokens, f'{layer}.norm1', names)
        heads = max(1, len(parts[0][1]) // _HEAD_WIDTH)
        attended = self.add(
            'MultiHeadAttention',
            *(self._linear(normed, *part) for part in parts),
            domain='com.microsoft',
            num_heads=heads,
        )
        output = self.dense(f'{layer}.attention.output.dense', f'{layer}.layer_scale1')
        tokens = self.add('Add', tokens, self._linear(attended, *output))
        normed, [wide] = self._norm_before(tokens, f'{layer}.norm2', [f'{layer}.mlp.fc1'])
        hidden = self._linear(normed, *wide)
        hidden = self.add('Gelu', hidden, domain='com.microsoft')
        output = self.dense(f'{layer}.mlp.fc2', f'{layer}.layer_scale2')
        return self.add('Add', tokens, self._linear(hidden, *output))

    def norm(self, tokens: str, name: str) -> str:
        return self.add('LayerNormalization', tokens, *self._pair(name), epsilon=1e-6)

    def _norm_before(
        self, tokens: str, name: str, layers: list[str]
    ) -> tuple[str, list[tuple[Array, Array]]]:
        """Normalize, but move the offset and the root of the gain into the dense `layers`.

        A few channels have a large gain, and would leave the others few of the 8 bits.
        """
        gain, offset = self._pair(name)
        moved = np.sqrt(np.maximum(abs(gain), 1e-4))
        normed = self.add('LayerNormalization', tokens, gain / moved, 0 * offset, epsilon=1e-6)
        dense = map(self.dense, layers)
        return normed, [(moved[:, None] * matrix, bias + offset @ matrix) for matrix, bias in dense]

    def dense(self, name: str, scaled_by: str = '') -> tuple[Array, Array]:
        """Return a layer's matrix, inputs by outputs, and its bias."""
        matrix, bias = self._pair(name)
        scale = self._weights[f'{scaled_by}.lambda1'] if scaled_by else 1
        return matrix.T * scale, bias * scale

    def _pair(self, name: str) -> tuple[Array, Array]:
        return self._weights[f'{name}.weight'], self._weights[f'{name}.bias']

    def _linear(self, rows: str, matrix: Array, bias: Array) -> str:
        if not self._quantized:
            return self.add('Add', self.add('MatMul', rows, matrix), bias)
        steps = np.maximum(abs(matrix).max(axis=0), 1e-20) / _LARGEST_WEIGHT
        whole = np.rint(matrix / steps).astype(np.int8)
        return self.add(
            'DynamicQuantizeMatMul', rows, whole, steps, '', bias, domain='com.microsoft'
        )
