from importlib import resources
from pathlib import Path

import pytest

from roadbed.envs.crossing.controllers import GapController
from roadbed.envs.inputs import read_document


@pytest.fixture(scope="session")
def evolved():
    """The example design."""
    path = Path(str(resources.files("roadbed.assets") / "designs" / "crossing.json"))
    return GapController.parse(read_document(path), path)
