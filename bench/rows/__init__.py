"""The scenarios. Every file here is found by itself; `bench/run.py` says what one holds."""

FIRST = [
    "small",
    "large",
    "tls",
    "interfaces",
    "features",
    "library",
    "costs",
    "background",
    "workers",
]
"""The order of the table. Files that are not named here follow."""
