"""Times as HTTP headers spell them."""

from datetime import UTC, datetime
from email.utils import formatdate, parsedate_to_datetime
from functools import lru_cache


def http_date(time: datetime) -> str:
    return format_seconds(int(time.timestamp()))


@lru_cache(maxsize=4096)
def format_seconds(seconds: int) -> str:
    return formatdate(seconds, usegmt=True)


def parse_http_date(text: str) -> datetime | None:
    """None if `text` is no date."""
    try:
        time = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
