"""Certificates and their checker. It imports nothing of the search. See docs/certificate-format.md."""
