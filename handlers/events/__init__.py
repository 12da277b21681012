"""Webhooks to jobs, one module per feature. A handler does no I/O: it yields what to enqueue."""

from handlers.events import (  # noqa: F401  # each adds its routes
    audit,
    commands,
    confirmation,
    diagnosis,
    gate,
    overrides,
    picking,
    pull_states,
    reverts,
    trunk,
)
