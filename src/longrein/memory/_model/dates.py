"""Times as people and programs write them, brought to one form."""

import re
from datetime import UTC, datetime

_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)|\d\d?[./-]\d\d?[./-]\d\d")
_LATEST_IN_SECONDS = 1e11  # A greater number counts milliseconds.
_HOURS_AHEAD = {
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "JST": 9,
}


def timestamp(value: object) -> str | None:
    """Such as 2026-03-01T12:00:00Z, or None if it is no time. One without a zone is taken as UTC."""
    try:
        moment = _moment(value)
        if moment and moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError, OSError):
        return None
    return moment.isoformat(timespec="seconds") + "Z" if moment and 1 < moment.year < 9999 else None


def _moment(value: object) -> datetime | None:
    if isinstance(value, datetime):
        return value
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    text = str(value).strip()
    if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
        number = float(text)
        return datetime.fromtimestamp(number / 1000 if number > _LATEST_IN_SECONDS else number, UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _spelled(text) if len(text) < 100 and _YEAR.search(text) else None


def _spelled(text: str) -> datetime | None:
    from dateutil import parser

    pair = re.search(r"(?<![\d/-])(\d\d?)[/-](\d\d?)[/-]\d", text)
    if pair and int(pair[1]) != int(pair[2]) and max(int(pair[1]), int(pair[2])) <= 12:
        return None  # 3/1/2026 is in March for some, and in January for others.
    return parser.parse(
        re.sub(r"[年月]", "-", text).replace("日", " "),
        default=datetime(2000, 1, 1),
        dayfirst=bool(re.match(r"\d\d?\.", text)),
        tzinfos=lambda name, offset: offset if offset is not None else 3600 * _HOURS_AHEAD.get(name, 0),
    )
