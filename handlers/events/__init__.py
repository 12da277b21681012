"""Webhooks to jobs, one module per feature. A handler does no I/O: it yields what to enqueue."""
