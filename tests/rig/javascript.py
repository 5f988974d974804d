"""Sample JavaScript workspaces, and a registry with two versions of one library."""

import base64
import contextlib
import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NO_BABEL = {"jest": {"transform": {}}}
"""For a package.json. Loading Babel is half of a short run of Jest, and plain JavaScript needs none."""


def member(name, needs=(), *, folder=None, spec="*", scripts=None, **manifest):
    """A package that exports 1 if all that it needs do, and tests that."""
    folder = folder or f"packages/{name}"
    value = " * ".join(["1", *(f'require("{other}")' for other in needs)])
    return {
        f"{folder}/package.json": {
            "name": name,
            "version": "1.0.0",
            "scripts": {"test": "node --test"} if scripts is None else scripts,
            **({"dependencies": dict.fromkeys(needs, spec)} if needs else {}),
            **manifest,
        },
        f"{folder}/index.js": f"module.exports = {value};\n",
        f"{folder}/index.test.js": (
            f'require("node:test")("{name} is one", () => require("node:assert").equal(require("."), 1));\n'
        ),
    }


def top(patterns=("packages/*",), **manifest):
    return {
        "package.json": {"name": "top", "private": True, "workspaces": list(patterns), **manifest},
        ".gitignore": "node_modules\ndist\n.yarn\n.pnp.*\n.turbo\n.wt\n",
    }


def tree_of(count, **manifest):
    """Packages p0, p1 and so on, of which each is needed by three others."""
    files = top(**manifest)
    for number in range(count):
        files |= member(f"p{number}", [f"p{(number - 1) // 3}"] if number else [])
    return files


@contextlib.contextmanager
def registry():
    """The address of a registry where version N.0.0 of `library` exports N."""
    archives = {f"{number}.0.0": _archive(number) for number in (1, 2)}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = pages.get(self.path, b"{}")
            self.send_response(200 if self.path in pages else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        pages, versions = {}, {}
        for version, archive in archives.items():
            path = f"/library/-/library-{version}.tgz"
            digest = base64.b64encode(hashlib.sha512(archive).digest()).decode()
            dist = {"tarball": address + path, "integrity": f"sha512-{digest}"}
            pages[path], versions[version] = archive, {"name": "library", "version": version, "dist": dist}
        times = dict.fromkeys(versions, "2020-01-01T00:00:00.000Z")
        listing = {"name": "library", "dist-tags": {"latest": "2.0.0"}, "versions": versions, "time": times}
        pages["/library"] = json.dumps(listing).encode()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield address
        server.shutdown()


def _archive(number):
    manifest = json.dumps({"name": "library", "version": f"{number}.0.0"})
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in {"package.json": manifest, "index.js": f"module.exports = {number};"}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()
