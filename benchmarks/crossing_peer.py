"""Times pyfuzzylite for crossing.py, which runs this in an environment of its own."""

import json
import sys
from pathlib import Path

import fuzzylite
import numpy as np
from figures import rate

BATCHES = (1000, 4000, 16_000, 64_000)


def infer(engine, inputs):
    for variable, values in zip(engine.input_variables, inputs.T, strict=True):
        variable.value = np.ascontiguousarray(values)
    engine.process()
    return engine.output_variables[0].value


def main(folder):
    engine, inputs = fuzzylite.FllImporter().from_file(folder / "engine.fll"), np.load(folder / "inputs.npy")
    best, batch = max((rate(lambda n=n: len(infer(engine, inputs[:n])), 1.0), n) for n in BATCHES)
    outputs = infer(engine, inputs[:2000]).tolist()
    (folder / "peer.json").write_text(json.dumps({"rate": best, "batch": batch, "outputs": outputs}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
