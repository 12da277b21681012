from bot.store import pauses, withheld
from bot.store.dry import DryDatabase
from bot.store.pauses import ActivePause
from bot.store.stand_ins import DryRunStore

REPO, OTHER = "acme/lab", "acme/other"


def test_a_dry_run_has_tables_of_its_own_and_one_shared_account(database):
    pauses.begin(database, REPO, ActivePause("real", 1))
    dry = DryDatabase(database)
    assert pauses.get(dry, REPO) is None
    for repo in (REPO, OTHER):
        pauses.begin(dry, repo, ActivePause("dry", 2))
    assert pauses.get(DryDatabase(database), REPO) == ActivePause("dry", 2)  # in another process

    first, second = DryRunStore(dry, REPO, "first"), DryRunStore(dry, REPO, "second")
    first.withhold("reply", "Comment on #1", "Wait")
    first.withhold("reply", "Comment on #1", "Done\0")
    second.withhold("reply", "Comment on #1", "Done\0")
    [write] = withheld.recent(database)
    assert (write.job, write.text) == ("first", "Done?")
    assert [first.next_number("thread"), second.next_number("thread")] == [9_000_001, 9_000_002]

    dry.forget(REPO)
    assert (pauses.get(dry, REPO), pauses.get(dry, OTHER)) == (None, ActivePause("dry", 2))
    with dry.transaction() as connection:  # as an earlier release left it
        connection.exec_driver_sql("ALTER TABLE pauses DROP COLUMN number")
    assert pauses.get(DryDatabase(database), OTHER) is None
    assert pauses.get(database, REPO) == ActivePause("real", 1)

    withheld.prune(database, REPO, before=write.at)
    assert withheld.recent(database, "Acme/Lab") == [write]
    withheld.prune(database, REPO, before=write.at + 1)
    assert withheld.recent(database) == []
