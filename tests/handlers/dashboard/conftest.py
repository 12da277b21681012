from dataclasses import replace

import pytest
import yaml

from bot.config.file import Config
from bot.store.database import metadata
from handlers.web import create_app
from tests.handlers.dashboard import site


@pytest.fixture(scope="session")
def idle_service(tmp_path_factory):
    return site.open_service(tmp_path_factory.mktemp("dashboard"))


@pytest.fixture
def store(idle_service):
    """Its database, emptied afterwards."""
    yield idle_service.database
    with idle_service.database.transaction() as connection:
        for table in metadata.sorted_tables:
            connection.execute(table.delete())


@pytest.fixture
def client_for(idle_service, store):
    def client(config=site.CONFIG, password=None, token="made up", **parts):
        parts["config"] = Config.model_validate(yaml.safe_load(config))
        parts["environment"] = replace(
            idle_service.environment,
            dashboard_password=password,
            webhook_secret="made up",
            token=token,
        )
        return create_app(replace(idle_service, **parts)).test_client()

    return client


@pytest.fixture
def client(client_for):
    return client_for()


@pytest.fixture
def look(sheriff):
    """A page of a repository in a conversation, once Sheriff has done all there is to do."""
    client = create_app(sheriff.service).test_client()

    def look(repo, address="/"):
        sheriff.settle()
        page = client.get(f"{address}{'&' if '?' in address else '?'}repo={repo.full_name}")
        assert page.status_code == 200
        return page

    return look
