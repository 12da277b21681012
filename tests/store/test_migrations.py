from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bot.discovery import import_all
from bot.store.database import Database, metadata


def test_the_migrations_build_the_tables_that_the_code_uses(tmp_path):
    import_all("bot.store")
    database = Database(f"sqlite:///{tmp_path}/sheriff.db")
    database.migrate()
    database.migrate()
    with database.transaction() as connection:
        assert metadata.tables
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
