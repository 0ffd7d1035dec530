"""The table format, its block codec, and lookups through a bounded cache. See docs/table-format.md."""
