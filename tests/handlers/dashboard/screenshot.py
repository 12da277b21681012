"""Makes docs/dashboard.png from sample data. It needs Chromium and pngquant.

python -m tests.handlers.dashboard.screenshot
"""

import subprocess
import tempfile
from pathlib import Path

from tests.handlers.dashboard import sample, site

PICTURE = Path(__file__).parents[3] / "docs/dashboard.png"


def main():
    with tempfile.TemporaryDirectory() as folder:
        service = site.open_service(Path(folder))
        sample.fill(service.database, 6000)
        with site.served(service) as url, site.chromium() as browser:
            page = browser.new_page(
                viewport={"width": 1240, "height": 800}, device_scale_factor=1.5
            )
            page.goto(url)
            picture = page.screenshot(full_page=True)
    smaller = subprocess.run(
        ["pngquant", "--strip", "--nofs", "--speed=1", "-"],
        input=picture,
        stdout=subprocess.PIPE,
        check=True,
    )
    PICTURE.write_bytes(smaller.stdout)


if __name__ == "__main__":
    main()
