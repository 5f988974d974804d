"""Compile the files that an order names, writing nothing. Tests miss a file that none of them imports."""

import json
import sys
import traceback
from pathlib import Path

order = json.loads(Path(sys.argv[1]).read_text())
broken = False
for name in order["files"]:
    file = Path(order["root"], name)
    try:
        if file.is_file():
            compile(file.read_bytes(), name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        broken = True
        print("".join(traceback.format_exception_only(type(error), error)))
sys.exit(broken)
