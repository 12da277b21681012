import pytest

from bot.logs.installs import packages_in
from bot.logs.text import Log


@pytest.mark.parametrize(
    ("text", "packages"),
    [
        (
            "Successfully installed nvidia-nccl-cu12-2.21.5 torch-2.14.0.dev20261230+cu130",
            {"nvidia-nccl-cu12": "2.21.5", "torch": "2.14.0.dev20261230+cu130"},
        ),
        (
            "Requirement already satisfied: numpy>=1.2 in /usr/lib (from lab==0.1) (2.1.0)",
            {"numpy": "2.1.0"},
        ),
        (" - torch==2.12.0\n + torch==2.13.0", {"torch": "2.13.0"}),
        ("  - Updating Jinja2 (3.1.2 -> 3.1.4)", {"jinja2": "3.1.4"}),
        ("  libblas  conda-forge/linux-64::libblas-3.9.0-24_openblas", {"libblas": "3.9.0"}),
        ("Successfully installed torch-1\nSuccessfully installed torch-2", {"torch": "2"}),
        ("  Building editable for lab (pyproject.toml)\nSuccessfully installed lab-0.1", {}),
        ("Collecting torch==2.13.0\nE   assert x==2", {}),
    ],
)
def test_what_installers_print(text, packages):
    assert packages_in(Log.of_text(text)) == packages
