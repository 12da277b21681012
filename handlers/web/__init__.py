"""The Flask app."""

from flask import Flask

from bot.service import Service
from handlers.web import dashboard, health, metrics, setup, webhook


def create_app(service: Service) -> Flask:
    app = Flask("sheriff", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 25 * 2**20  # GitHub sends nothing larger
    for routes in (setup, webhook, health, metrics, dashboard):
        app.register_blueprint(routes.blueprint(service))
    return app
