"""Print the installed distributions, and what a requirement's marker may ask of this interpreter."""

import json
import platform
import sys
from importlib.metadata import distributions

markers = {
    "python_version": ".".join(platform.python_version_tuple()[:2]),
    "python_full_version": platform.python_version(),
    "implementation_name": sys.implementation.name,
    "platform_python_implementation": platform.python_implementation(),
    "platform_machine": platform.machine(),
}
found = [(str(d.metadata["Name"]), str(d.version), d.read_text("direct_url.json")) for d in distributions()]
print(json.dumps({"markers": markers, "distributions": found}))
