"""`python -m roadbed.cli` is the `roadbed` command."""

from roadbed.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
