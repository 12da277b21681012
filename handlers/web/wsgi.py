"""The app as `gunicorn app:app` loads it."""

import gc
import os
import sys

from flask import Flask
from gunicorn.arbiter import Arbiter

from bot.errors import BadInput
from bot.setup.invitation import Invitation
from handlers.startup import invite_to_setup, open_service
from handlers.web import create_app


def load() -> Flask:
    try:
        service = open_service()
        if not service.environment.has_credentials and Invitation.claim(service.environment.data):
            invite_to_setup(service, f"localhost:{os.environ.get('PORT', 8000)}")  # as gunicorn
    except BadInput as mistake:
        print(f"sheriff: {' '.join(str(mistake).splitlines())}", file=sys.stderr)
        sys.exit(Arbiter.APP_LOAD_ERROR)  # on any other, gunicorn would start it again for ever
    app = create_app(service)
    gc.freeze()  # or a full collection walks every library, while deliveries wait
    return app
