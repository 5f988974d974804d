"""What is known of Go without loading its toolchain."""

from longrein.verify._model.facts import CacheQuestion, Facts, NeededProgram, ProjectKind, ToolCaches, late

GO = Facts(
    name="go",
    load=late("go.toolchain:Go"),
    signs=(".go", "go.mod", "go.work"),
    sources=(".go",),
    readers=(".go",),
    built_in_docs=(".go",),
    manifests=("go.mod", "go.work"),
    found_anywhere={"go.mod": rb"\S"},
    kinds={
        "go.mod": ProjectKind(
            "Go", {"test": "go test ./...", "lint": "go vet ./...", "build": "go build ./..."}
        )
    },
    programs=(NeededProgram("go", "Install Go to verify Go projects.", version="version"),),
    snapshots=("*.golden",),
    causes=(r"^(?:panic|fatal error): ", r"^ +\S+\.go:\d+: ", r"^\S+\.go:\d+:\d+: "),
    habits="go.habits:HABITS",
    test_definitions=(r"func (?:Test|Example|Fuzz)",),
    own_commands=("go test", "go build", "go vet", "gofmt"),
    test_commands={"go.mod": "go test ./..."},
    grammars={".go": "go.proof.grammar:GO"},
    caches=(ToolCaches("go", ("$HOME/go/pkg", "$GOCACHE", "$GOMODCACHE")),),
    questions=(
        CacheQuestion("go env GOCACHE GOMODCACHE GOTMPDIR", ("go.mod",)),
        CacheQuestion("go env GOPATH", ("go.mod",), r"^(/[^:\n]*)", below="pkg"),
    ),
)
