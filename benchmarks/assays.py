"""Real assays of one enzyme, against the least-squares values for the same law and errors.

python -m benchmarks.assays DATA_FOLDER
"""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import enzemble

PUROMYCIN = {
    "parameters": {"Vmax": [1, 1e4], "Km": [1e-4, 100], "sigma": [0.1, 1e3]},
    "observables": {"v": {"formula": "use", "error": "sigma"}},
    "reactions": {"use": {"equation": "S -> P", "rate": "Vmax * S / (Km + S)"}},
}
LACCASE = {
    "units": {"concentration": "uM", "time": "s"},
    "parameters": {"E": 0.079, "kcat": [1e-3, 1e3], "Km": [0.1, 1e4]},
    "reactions": {"v": {"equation": "abts -> P", "rate": "kcat * E * abts / (Km + abts)"}},
}


def main(folder: Path) -> None:
    with TemporaryDirectory() as scratch:
        model = enzemble.write_model(PUROMYCIN, Path(scratch, "model.toml"))
        command = [
            sys.executable,
            "-m",
            "enzemble",
            "fit",
            model,
            folder / "puromycin.csv",
            "-o",
            f"{scratch}/run",
        ]
        began = perf_counter()
        said = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        seconds, used = perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    print("Puromycin, where least squares gives Vmax 212.7 and Km 0.0641", said.splitlines()[0], sep="\n")
    print(
        f"The command took {seconds:.1f} s, and {used.ru_utime + used.ru_stime:.1f} s of CPU time", flush=True
    )
    run = enzemble.fit(LACCASE, folder / "laccase.tsv")
    print("Laccase, where least squares of logarithms gives kcat 0.37 and Km 46", *run.findings, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
