from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bot.store.database import metadata
from bot.store.tables import TABLES


def test_the_migrations_build_the_tables_that_the_code_uses(database):
    database.migrate()
    with database.transaction() as connection:
        assert TABLES
        # Each database indexes failures' text in a way of its own, which the code can do without.
        shared = {"include_name": lambda name, *_: not (name or "").startswith("failure_text")}
        assert compare_metadata(MigrationContext.configure(connection, opts=shared), metadata) == []
