"""Print the installed distributions, where imports are searched for, and what a marker may ask about."""

import json
import os
import platform
import sys
from email.parser import HeaderParser
from importlib.metadata import distributions
from pathlib import Path

markers = {
    "python_version": ".".join(platform.python_version_tuple()[:2]),
    "python_full_version": platform.python_version(),
    "implementation_name": sys.implementation.name,
    "platform_python_implementation": platform.python_implementation(),
    "platform_machine": platform.machine(),
}
found = []
for distribution in distributions():
    # Not `distribution.metadata`, which raises on newer Pythons for what a broken uninstall left behind.
    metadata = HeaderParser().parsestr(
        distribution.read_text("METADATA")
        or distribution.read_text("PKG-INFO")
        or distribution.read_text("")
        or ""
    )
    found.append(
        {
            "name": str(metadata["Name"]),
            "version": str(metadata["Version"]),
            "direct_url": distribution.read_text("direct_url.json"),
            "folder": str(distribution.locate_file("")),
            "optional": [item for item in metadata.get_all("Requires-Dist") or () if "extra" in item],
        }
    )
search_path = [os.path.realpath(entry) for entry in sys.path if not Path(entry, "longrein_order.py").exists()]
print(json.dumps({"markers": markers, "distributions": found, "search_path": search_path}))
