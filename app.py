"""What the Procfile's `web` process serves."""

from handlers.startup import open_service
from handlers.web import create_app

app = create_app(open_service())
