import pytest

from bot.store import chores


def test_a_transaction_inside_another_is_undone_with_it(database):
    def write_and_fail():
        with database.transaction():
            chores.note_done(database, "prune", 1)
            assert chores.last_done(database, "prune") == 1
            raise KeyError

    with pytest.raises(KeyError):
        write_and_fail()
    assert chores.last_done(database, "prune") is None


def test_a_burst_holds_one_connection_at_most_and_commits_each_write(database):
    pool = database.engine.pool
    with database.on_one_connection():
        assert pool.checkedout() == 0
        chores.note_done(database, "prune", 1)
        with database.transaction():
            assert pool.checkedout() == 1
        chores.note_done(database, "prune", 2)
    assert pool.checkedout() == 0
    assert chores.last_done(database, "prune") == 2
