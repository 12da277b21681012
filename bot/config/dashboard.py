"""The `dashboard` section of config.yaml."""

from bot.config.section import Section


class Dashboard(Section):
    public: bool = False  # true: anyone may read it, unless a password is set
