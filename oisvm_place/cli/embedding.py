"""`oisvm-place embedding`: gets the network that the cues `patches` and `embedding` run."""

import argparse
from typing import Any

from oisvm_place.cli.options import FILE


def add_commands(commands: Any) -> None:
    group = commands.add_parser('embedding', help='get the network for the best cues')
    export = group.add_subparsers(required=True, metavar='COMMAND').add_parser(
        'export',
        help='download DINOv2-small and write it as one ONNX file',
        description='Download facebook/dinov2-small (90 MB) and write it as one ONNX file. '
        'A robot needs only that file and onnxruntime.',
    )
    export.add_argument(
        '--output',
        help='where to write it (default: oisvm_place/dinov2-small.onnx in your cache folder)',
        **FILE,
    )
    export.add_argument('--weights', help='its model.safetensors, in place of the download', **FILE)
    export.add_argument(
        '--gpu',
        action=argparse.BooleanOptionalAction,
        help='keep 32-bit weights for a GPU, not 8-bit ones (default: if ONNX Runtime has a GPU)',
    )
    export.set_defaults(run=_export)


def _export(args: argparse.Namespace) -> None:
    from oisvm_place.features.export import export_model
    from oisvm_place.features.network import default_model, gpu_providers

    path = args.output.expanduser() if args.output else default_model()
    gpu = bool(gpu_providers()) if args.gpu is None else args.gpu
    export_model(path, args.weights and args.weights.expanduser(), quantized=not gpu)
    print(f'Wrote {path}')
    print('New models use it where it is in ~/.cache/oisvm_place/, or named by embedding_model.')
