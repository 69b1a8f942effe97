"""The `gaworkbench` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from gaworkbench import __version__

CELL_TIMEOUTS = {"quick": 600, "full": 3600}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Return the exit status: 0, 1 for a notebook that failed, 2 for bad input, 3 for a contradicted record."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may lack the letters of a folder's name.
    # Under nbformat, jsonschema would spend two seconds on this optional grammar, which no notebook needs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        words, given = _split_parameters(sys.argv[1:] if arguments is None else arguments)
        options = _parser().parse_args(words)
        if options.command == "reproduce":
            return _reproduce(options, given)
        if options.command == "init":
            from gaworkbench.reports.notebooks import init

            init(options.folder, options.names, options.student)
        else:
            from gaworkbench.reports.pages import render

            render(options.folder)
    except (ValueError, OSError) as error:
        _complain(error)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="gaworkbench", description="A Jupyter workbench for genetic algorithms in games.")
    parser.add_argument("--version", action="version", version=f"gaworkbench {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("reproduce", help="run notebooks, and write their reports and a scoreboard of claims")
    run.add_argument("names", nargs="*", metavar="NAME", help="a notebook's path, number or a word of its name")
    run.add_argument("--profile", choices=list(CELL_TIMEOUTS), help="few seeds (quick, the default) or many (full)")
    run.add_argument("--out", type=Path, metavar="DIR", help="where to write; reports/<profile> by default")
    run.add_argument("-p", nargs=2, metavar=("PARAMETER", "VALUE"), help="set a parameter; may be repeated")
    run.add_argument("--timeout", type=int, metavar="SECONDS", help="for one cell; 600 (quick) or 3600 (full)")
    run.add_argument("--check", type=Path, metavar="RECORD", help="exit with 3 if the run contradicts this report")
    render = commands.add_parser("render", help="write the HTML pages of a report folder, without running anything")
    render.add_argument("folder", type=Path, nargs="?", default="reports/full", metavar="DIR")
    init = commands.add_parser("init", help="put notebooks and a CI workflow in a folder, overwriting nothing")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("names", nargs="*", metavar="NAME", help="a notebook's number or a word of its name")
    init.add_argument("--student", action="store_true", help="lessons and exercises only, with no solutions")
    return parser


def _split_parameters(arguments: Sequence[str]) -> tuple[list[str], list[tuple[str, str]]]:
    """Take out each `-p NAME VALUE` first: argparse would mistake a value such as -A for an option."""
    words, given = list(arguments), []
    while words[:1] == ["reproduce"] and "-p" in words[:-2]:
        place = words.index("-p")
        given.append((words[place + 1], words[place + 2]))
        del words[place : place + 3]
    return sorted(words, key=lambda word: word == "--student"), given  # argparse takes no name after that flag.


def _reproduce(options: argparse.Namespace, given: list[tuple[str, str]]) -> int:
    from gaworkbench.reports.run import reproduce

    profile = dict(given).get("profile", options.profile or "quick")
    if profile not in CELL_TIMEOUTS or options.profile not in (None, profile):
        raise ValueError(f"The profile is quick or full, given once, but got -p profile {profile!r}.")
    if options.timeout is not None and options.timeout < 1:
        raise ValueError(f"--timeout is at least 1 second, but got {options.timeout}.")
    out, timeout = options.out or Path("reports", profile), options.timeout or CELL_TIMEOUTS[profile]
    errors, contradictions = reproduce(options.names, profile, out, given, timeout, options.check)
    for contradiction in contradictions:
        _complain(contradiction)
    for error in errors:
        for traceback in getattr(error, "__notes__", ()):
            print(traceback, file=sys.stderr)
        _complain(error)
    if errors:
        return 2 if all(isinstance(error, ValueError) for error in errors) else 1
    if options.check and not contradictions:
        print(f"Nothing that was checked contradicts {options.check}.")
    return 3 if contradictions else 0


def _complain(error: Exception | str) -> None:
    print("gaworkbench:", " ".join(str(error).splitlines()), file=sys.stderr)
