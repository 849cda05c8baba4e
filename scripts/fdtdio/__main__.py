"""python -m fdtdio is fdtd-plot, for where pip's scripts are not on the PATH."""

import sys

from .command import main

sys.exit(main())
