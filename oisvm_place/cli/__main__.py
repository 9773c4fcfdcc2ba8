import sys

from oisvm_place.cli.main import main

sys.exit(main())
