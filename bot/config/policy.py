"""What Sheriff does in one repository."""

from bot.config.confirmation import ConfirmationPolicy
from bot.config.diagnosis import DiagnosisPolicy
from bot.config.picking import PickingPolicy
from bot.config.reverts import RevertPolicy
from bot.config.section import Section
from bot.config.sync import SyncPolicy


class Policy(Section):
    cherry_pick: PickingPolicy = PickingPolicy()
    sync: SyncPolicy = SyncPolicy()
    diagnosis: DiagnosisPolicy = DiagnosisPolicy()
    confirmation: ConfirmationPolicy = ConfirmationPolicy()
    reverts: RevertPolicy = RevertPolicy()
