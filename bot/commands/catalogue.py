"""Every command, by its word."""

from bot.commands.audit import Audit
from bot.commands.bisect import Bisect
from bot.commands.cherry_pick import CherryPick
from bot.commands.command import Command
from bot.commands.confirm import Confirm
from bot.commands.diagnose import Diagnose
from bot.commands.help import Help
from bot.commands.pause import Pause
from bot.commands.resume import Resume
from bot.commands.revert import Revert
from bot.commands.sync import Sync

COMMANDS: dict[str, type[Command]] = {
    kind.word: kind
    for kind in (Audit, Bisect, CherryPick, Confirm, Diagnose, Help, Pause, Resume, Revert, Sync)
}
