"""`oisvm-place embedding`: gets the model that the embedding cue runs."""

import argparse
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    group = commands.add_parser('embedding', help='get the model for the embedding cue')
    export = group.add_subparsers(required=True, metavar='COMMAND').add_parser(
        'export',
        help='download DINOv2-small and write it as one ONNX file',
        description='Download facebook/dinov2-small (90 MB) and write it as one ONNX file. '
        'This needs torch, transformers and onnx. A robot needs only the file and onnxruntime.',
    )
    export.add_argument(
        '--output',
        type=Path,
        metavar='FILE',
        help='where to write it (default: oisvm_place/dinov2-small.onnx in your cache folder)',
    )
    export.set_defaults(run=_export)


def _export(args: argparse.Namespace) -> None:
    from oisvm_place.features.embedding import default_model
    from oisvm_place.features.export import export_model

    path = args.output.expanduser() if args.output else default_model()
    export_model(path)
    print(f'Wrote {path}')
    print('A robot needs a copy in ~/.cache/oisvm_place/, or its path in embedding_model.')
