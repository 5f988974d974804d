import sys


def main() -> None:
    if sys.argv[1:3] == ["hook", "event"]:  # An agent waits for this at each step, so it goes without click.
        from longrein._hooks.client import answer_event

        answer_event(*sys.argv[3:4])
    else:
        from longrein._cli import main as command

        command.main()


if __name__ == "__main__":
    main()
