"""The explorer: a JSON API over the tables, and the page that uses it. It needs the extra `web`."""
