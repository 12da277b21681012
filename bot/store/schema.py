"""How a database stands against this release's schema. Looking changes nothing."""

from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from bot.errors import BadInput
from bot.store.database import Database

_MAY_CREATE = sa.text(
    "SELECT has_database_privilege(current_database(), 'CREATE') "
    "AND has_schema_privilege(current_schema(), 'CREATE')"
)


@dataclass(frozen=True)
class Schema:
    revision: str | None  # None: nothing has been made yet
    known: tuple[str, ...]  # newest first
    may_create: bool = True

    @property
    def is_current(self) -> bool:
        return self.revision == self.known[0]


def sqlite_file(url: str) -> Path | None:
    return Path(sa.make_url(url).database or "").absolute() if url.startswith("sqlite") else None


def inspect(url: str) -> Schema:
    file, known = sqlite_file(url), _revisions()
    if file and not file.exists():  # connecting would create it
        return Schema(None, known)
    try:
        with Database(url).transaction() as connection:
            revision = MigrationContext.configure(connection).get_current_revision()
            return Schema(revision, known, bool(file or connection.scalar(_MAY_CREATE)))
    except sa.exc.DatabaseError as error:
        reason = str(error.orig).partition("\n")[0]
        raise BadInput(
            f"It can't be used: {reason}. Check DATABASE_URL and SHERIFF_DATA."
        ) from error


def _revisions() -> tuple[str, ...]:
    alembic = Config()
    alembic.set_main_option("script_location", "bot.store:migrations")
    return tuple(each.revision for each in ScriptDirectory.from_config(alembic).walk_revisions())
