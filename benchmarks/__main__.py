"""`python -m benchmarks [WORD ...]` runs each `bench_*` function whose full name holds one of the words."""

import pkgutil
import sys
from importlib import import_module

import benchmarks
from benchmarks.report import Skipped, report


def main(words: list[str]) -> None:
    names = [found.name for found in pkgutil.iter_modules(benchmarks.__path__) if found.name.startswith("bench_")]
    chosen = [
        (full_name, function)
        for name in names
        for attribute, function in vars(import_module(f"benchmarks.{name}")).items()
        if attribute.startswith("bench_")
        for full_name in [f"{name}.{attribute}".replace("bench_", "")]
        if not words or any(word in full_name for word in words)
    ]
    if not chosen:
        sys.exit(f"No benchmark's name holds any of {words}.")
    for full_name, function in chosen:
        print(f"\n### {full_name}\n\n| What | Measured | Target | |\n|---|---|---|---|", flush=True)
        try:
            function()
        except Skipped as reason:
            report("skipped", str(reason))


if __name__ == "__main__":
    main(sys.argv[1:])
