"""The Flask app."""

from flask import Flask

from bot.discovery import import_all
from bot.service import Service
from handlers.web import health, webhook


def create_app(service: Service) -> Flask:
    import_all("handlers.events")
    app = Flask("sheriff")
    app.config["MAX_CONTENT_LENGTH"] = 25 * 2**20  # GitHub sends nothing larger
    app.register_blueprint(webhook.blueprint(service))
    app.register_blueprint(health.blueprint(service))
    return app
