import pytest

from bot.store import reviews
from bot.store.database import Database


@pytest.fixture
def database(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/sheriff.db")
    database.migrate()
    return database


def test_events_share_a_review_until_it_begins(database):
    def book(by, now):
        return reviews.book(database, "acme/lab", "abc", by, now, gap=15)

    assert book("first", 1000) == 1000
    assert book("first", 1001) == 1000  # the same job, run twice
    assert book("second", 1001) is None
    reviews.begin(database, "Acme/Lab", "abc", 1002)
    assert book("third", 1003) == 1017
    assert book("long after it should have begun", 5000) == 5000

    reviews.prune(database, "acme/lab", before=6000)
    assert not reviews.ever_booked(database, "acme/lab", "abc")
