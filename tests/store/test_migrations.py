from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bot.discovery import import_all
from bot.store.database import metadata


def test_the_migrations_build_the_tables_that_the_code_uses(database):
    import_all("bot.store")
    database.migrate()
    with database.transaction() as connection:
        assert metadata.tables
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
