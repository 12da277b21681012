"""Every command, by its word."""

from bot.commands.audit import Audit
from bot.commands.bisect import Bisect
from bot.commands.cancel import Cancel
from bot.commands.cherry_pick import CherryPick
from bot.commands.command import Command
from bot.commands.confirm import Confirm
from bot.commands.diagnose import Diagnose
from bot.commands.fix import Fix
from bot.commands.help import Help
from bot.commands.merge import Merge
from bot.commands.pause import Pause
from bot.commands.rerun import Rerun
from bot.commands.resume import Resume
from bot.commands.revert import Revert
from bot.commands.sync import Sync

COMMANDS: dict[str, type[Command]] = {
    kind.word: kind
    for kind in (
        Audit,
        Bisect,
        Cancel,
        CherryPick,
        Confirm,
        Diagnose,
        Fix,
        Help,
        Merge,
        Pause,
        Rerun,
        Resume,
        Revert,
        Sync,
    )
}
