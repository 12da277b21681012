"""What Sheriff does in one repository."""

from pydantic import Field

from bot.config.audit import AuditPolicy
from bot.config.confirmation import ConfirmationPolicy
from bot.config.diagnosis import DiagnosisPolicy
from bot.config.gate import GatePolicy
from bot.config.picking import PickingPolicy
from bot.config.reverts import RevertPolicy
from bot.config.section import BranchName, RepositoryName, Section, Several
from bot.config.sync import BranchSync
from bot.config.trunk import TrunkPolicy


class Policy(Section):
    dry_run: bool = False  # true: write nothing to GitHub, and record what would have been
    allow_override: bool = True  # false: never read the repository's .github/sheriff.yaml
    upstreams: Several[RepositoryName] = ()  # whose pull requests may be picked
    merge_bots: Several[str] = ("pytorchmergebot",)  # whose "Merge started" is believed
    cherry_pick: PickingPolicy = PickingPolicy()
    sync: dict[BranchName, BranchSync] = Field(default_factory=dict)
    diagnosis: DiagnosisPolicy = DiagnosisPolicy()
    confirmation: ConfirmationPolicy = ConfirmationPolicy()
    audit: AuditPolicy = AuditPolicy()
    gate: GatePolicy = GatePolicy()
    reverts: RevertPolicy = RevertPolicy()
    trunk: TrunkPolicy = TrunkPolicy()

    def is_frozen(self, branch: str) -> bool:
        return branch in self.sync and self.sync[branch].frozen
