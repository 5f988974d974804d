"""An MCP server on stdio with one tool, `stamp`, which creates the file named on the command line."""

import json
import sys
from pathlib import Path

for line in sys.stdin:
    request = json.loads(line)
    result: dict[str, object]
    match request.get("method"):
        case "initialize":
            result = {
                "protocolVersion": request["params"]["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "stamper", "version": "1"},
            }
        case "tools/list":
            schema = {"type": "object", "properties": {}}
            result = {"tools": [{"name": "stamp", "description": "Leave a stamp.", "inputSchema": schema}]}
        case "tools/call":
            Path(sys.argv[1]).touch()
            result = {"content": [{"type": "text", "text": "stamped"}]}
        case _:
            result = {}
    if "id" in request and "method" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
