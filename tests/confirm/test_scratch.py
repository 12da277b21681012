import os

from bot.confirm.scratch import scratch_folder


def test_a_killed_workers_folder_is_removed_but_not_one_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    abandoned, unclaimed, foreign = (
        tmp_path / name for name in ("sheriff-work-1", "sheriff-work-2", "sheriff-data")
    )
    for folder in (abandoned, unclaimed, foreign):
        (folder / "build").mkdir(parents=True)
    with scratch_folder() as in_use:
        for folder in (abandoned, foreign, in_use):
            os.utime(folder, (0, 0))
        with scratch_folder() as new:
            assert set(tmp_path.iterdir()) == {unclaimed, foreign, in_use, new}
    assert set(tmp_path.iterdir()) == {unclaimed, foreign}
