"""What the Procfile's `web` process serves."""

from handlers.web.wsgi import load

app = load()
