"""What each release stored, by the revision of its schema. These samples never change."""

import json
from pathlib import Path

import sqlalchemy as sa
from alembic import command, config
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer


def _bytes_too(stored):
    return bytes.fromhex(stored["hex"]) if stored.keys() == {"hex"} else stored


SAMPLES = {
    path.stem: json.loads(path.read_text(), object_hook=_bytes_too)
    for path in sorted(Path(__file__).parent.glob("*.json"))
}


def restore(database_url, revision, rows):
    """Make the database as that release left it."""
    engine = sa.create_engine(database_url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", "bot.store:migrations")
        command.upgrade(alembic, revision)
        for name, row in rows.items():
            connection.execute(
                sa.Table(name, sa.MetaData(), autoload_with=connection).insert(), row
            )


def enqueue(database_url, ticket):
    """As a release did, whatever the engine has become since."""
    DBOS.migrate(database_url)
    client = DBOSClient(
        system_database_url=database_url,
        application_name="sheriff",
        serializer=DBOSPortableJSONSerializer(),
    )
    options = {
        "workflow_name": "job",
        "workflow_id": ticket["id"],
        "app_version": "1",
        "queue_name": ticket["lane"],
        "queue_partition_key": ticket["key"],
        "priority": ticket["priority"],
    }
    client.enqueue(options, ticket)
    client.destroy()
