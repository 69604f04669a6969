"""`python -m gaze_search` is `gaze-search`."""

import sys

from gaze_search.cli.main import main

sys.exit(main())
