"""What every pass does first."""

from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.leases import Lease, skip_if_paused
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.reasons import Operation


def take_turn(console: Console, data_type: DataType, operation: Operation) -> Lease:
    """Check that the work can be done, and return the lease to enter."""
    require_ready(console, [data_type])
    console.read(lambda connection: skip_if_paused(connection, data_type))
    return Lease(console, data_type, operation)
