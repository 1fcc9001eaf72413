"""python -m benchmarks [PART [NAME ...]], on Linux, with the public tables in FAIRDIAL_DATA."""

import argparse
import importlib
import subprocess
import sys

PARTS = (
    *("targets", "first_run", "booster", "booster_loss", "at_a_limit", "frontier"),
    *("explaining", "large_files", "sweep", "real_tables"),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "part", nargs="?", choices=PARTS, help="default: all, each in its own process"
    )
    parser.add_argument("only", nargs="*", help="names of the part's jobs to run")
    arguments = parser.parse_args()
    if arguments.part:
        importlib.import_module(f"benchmarks.{arguments.part}").main(arguments.only)
    else:
        for part in PARTS:
            subprocess.run([sys.executable, "-m", "benchmarks", part], check=True)


if __name__ == "__main__":
    main()
