"""Makes the reference results in results/, and the pages that quote them. Stop it at any time: it resumes."""

import argparse
import os
from pathlib import Path

import lab
from reproduce.pages import RESULTS, write_pages
from reproduce.publish import publish
from reproduce.runs import REFERENCES


def main() -> None:
    names = [reference.name for reference in REFERENCES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=names, default=names, metavar="NAME")
    parser.add_argument("--data", type=Path, default=os.environ.get("LAB_REFERENCE_DATA") or "data")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()

    absent = []
    for reference in REFERENCES:
        if reference.name not in arguments.only:
            continue
        if lacking := [file for file in reference.needs if not (arguments.data / file).is_file()]:
            absent.append(f"  {reference.name} needs {arguments.data / lacking[0]}")
            continue
        print(f"\n## {reference.name}: {reference.command}", flush=True)
        results = reference.run(arguments.data, RESULTS / "runs" / "reference", arguments.jobs)
        publish(reference, results, RESULTS / reference.name)
    write_pages()
    if absent:
        listed = "\n".join(absent)
        raise SystemExit(f"Left as they were:\n{listed}\nresults/README.md says where the files come from.")


if __name__ == "__main__":
    try:
        main()
    except lab.LabError as error:
        raise SystemExit(f"Error: {error}") from None
    except KeyboardInterrupt:
        raise SystemExit("Stopped. Run `make reproduce` again to go on.") from None
