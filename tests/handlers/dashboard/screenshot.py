"""Makes docs/dashboard.png from the story in story.py. It needs Chromium.

python -m tests.handlers.dashboard.screenshot
"""

import tempfile
from pathlib import Path

from tests.fake_github import FakeGitHub
from tests.handlers.dashboard import site
from tests.handlers.dashboard.story import Story
from tests.harness import Sheriff

PICTURE = Path(__file__).parents[3] / "docs/dashboard.png"


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(Path(folder, "github")) as github,
        Sheriff(github, Path(folder)) as sheriff,
    ):
        Story(sheriff).tell()
        with site.chromium() as browser:
            size = {"width": 1240, "height": 800}
            page = browser.new_page(viewport=size, device_scale_factor=1.5)
            page.goto(sheriff.url)
            end = page.locator("section:has(.failures)").bounding_box()["y"]
            page.screenshot(
                path=PICTURE, full_page=True, clip=size | {"x": 0, "y": 0, "height": end}
            )


if __name__ == "__main__":
    main()
