"""The `gaworkbench` command."""

import argparse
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
    try:
        words, parameters = _split_parameters(sys.argv[1:] if arguments is None else arguments)
        options = _parser().parse_args(words)
        return _init(options.folder) if options.command == "init" else _reproduce(options, parameters)
    except (ValueError, OSError) as error:
        _complain(error)
        return 2
    except KeyboardInterrupt:
        return 130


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
    init = commands.add_parser("init", help="put the notebooks and a CI workflow in a folder, overwriting nothing")
    init.add_argument("folder", type=Path, metavar="DIR")
    return parser


def _split_parameters(arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Take out each `-p NAME VALUE` first: argparse would mistake a value such as -A for an option."""
    words, parameters = list(arguments), {}
    while words[:1] == ["reproduce"] and "-p" in words[:-2]:
        place = words.index("-p")
        parameters[words[place + 1]] = words[place + 2]
        del words[place : place + 3]
    return words, parameters


def _reproduce(options: argparse.Namespace, parameters: dict[str, str]) -> int:
    from gaworkbench.reports.run import reproduce

    profile = parameters.pop("profile", options.profile or "quick")
    if profile not in CELL_TIMEOUTS or options.profile not in (None, profile):
        raise ValueError(f"The profile is quick or full, given once, but got -p profile {profile!r}.")
    if options.timeout is not None and options.timeout < 1:
        raise ValueError(f"--timeout is at least 1 second, but got {options.timeout}.")
    out = options.out or Path("reports", profile)
    timeout = options.timeout or CELL_TIMEOUTS[profile]
    errors, contradictions = reproduce(options.names, profile, out, parameters, timeout, options.check)
    for contradiction in contradictions:
        _complain(contradiction)
    for error in errors:
        if error.details and not error.is_bad_input:
            print(error.details, file=sys.stderr)
        _complain(error)
    if errors:
        return 2 if all(error.is_bad_input for error in errors) else 1
    if options.check and not contradictions:
        print(f"Nothing contradicts {options.check}.")
    return 3 if contradictions else 0


def _init(folder: Path) -> int:
    from gaworkbench.reports.notebooks import init, origin

    for path, is_written in init(folder).items():
        print(f"wrote {path}" if is_written else f"kept  {path}, which was there already")
    if "file:" in origin():
        print("environment.yml takes gaworkbench from this computer. For CI, put its repository's address there.")
    return 0


def _complain(error: Exception | str) -> None:
    print("gaworkbench:", " ".join(str(error).splitlines()), file=sys.stderr)
