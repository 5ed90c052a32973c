"""A set's rows as named columns, the same in a preview and in a DataFrame."""

from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.models import Member, value_names


def column_names(data_type: DataType, operation: Operation) -> tuple[str, ...]:
    of_failure = ("failed_at", "message") if operation is Operation.PULL else ()
    return ("row_id", "config_id", *value_names(data_type), "reason", *of_failure)


def member_cells(member: Member, data_type: DataType, operation: Operation) -> tuple[object, ...]:
    of_failure = (member.crawled_at, member.message) if operation is Operation.PULL else ()
    values = member.values.named(data_type).values()
    return (member.row_id, member.config_id, *values, str(member.reason), *of_failure)
