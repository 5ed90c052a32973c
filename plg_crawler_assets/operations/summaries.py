"""A pass's report in words, for a terminal and for a run's log."""

from plg_crawler_assets.domain.crawl_results import MarkReport, PullReport
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.models import SendReport


def _listed(counts: dict[str, int], otherwise: str) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or otherwise


def summarise_send(report: SendReport, operation: Operation) -> str:
    counts = {
        "created" if operation is Operation.CREATE else "updated": report.accepted - report.paused,
        "paused": report.paused,
        "refused": report.refused,
        "not found in PLG": report.not_found,
        "to be created again": report.forgotten,
        "parked": report.parked,
        "of unknown outcome": report.unknown - report.parked,
        "not sent": report.unsent,
    }
    words = _listed(counts, "nothing sent" if report.problem else "nothing to send")
    return f"{words}; stopped early: {report.cut_short}" if report.cut_short else words


def summarise_pull(report: PullReport) -> str:
    counts = {
        "failures read": report.failures,
        "successes read": report.successes,
        "failures of unknown configs": report.unknown_configs,
    }
    return _listed(counts, "no failures read")


def summarise_marks(report: MarkReport) -> str:
    counts = {
        "failures applied": report.errors,
        "successes applied": report.successes,
        **{f"skipped ({why.replace('_', ' ')})": count for why, count in report.skipped.items()},
    }
    return _listed(counts, "no row to mark")
