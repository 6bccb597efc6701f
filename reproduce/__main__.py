"""Makes the reference results in results/, and the pages that quote them. Stop it at any time: it resumes."""

import argparse
import os
from pathlib import Path

import lab
from reproduce import suite
from reproduce.pages import RESULTS, write_pages
from reproduce.publish import publish
from reproduce.runs import NAMES, REFERENCES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=NAMES, default=NAMES, metavar="NAME")
    parser.add_argument("--data", type=Path, default=os.environ.get("LAB_REFERENCE_DATA") or "data")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()

    absent, stores = [], RESULTS / "runs" / "reference"

    def wanted(name: str, needs: list[str]) -> bool:
        lacking = [file for file in needs if not (arguments.data / file).is_file()]
        if name in arguments.only and lacking:
            absent.append(f"  {name} needs {arguments.data / lacking[0]}")
        return name in arguments.only and not lacking

    for reference in REFERENCES:
        if wanted(reference.name, reference.needs):
            print(f"\n## {reference.name}: {reference.command}", flush=True)
            publish(
                reference, reference.run(arguments.data, stores, arguments.jobs), RESULTS / reference.name
            )
    if wanted(suite.NAME, suite.NEEDS):
        print(f"\n## {suite.NAME}", flush=True)
        rows = suite.run(arguments.data, stores, arguments.jobs)
        (RESULTS / suite.NAME).mkdir(exist_ok=True)
        rows.to_csv(RESULTS / suite.NAME / suite.FILE, index=False, float_format="%.6g")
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
