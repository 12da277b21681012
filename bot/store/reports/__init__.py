"""What the dashboard and the metrics ask of the other modules' tables. Nothing here writes."""

from sqlalchemy.exc import OperationalError as Unreachable

__all__ = ["Unreachable"]
