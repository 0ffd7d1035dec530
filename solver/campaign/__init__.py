"""Campaigns: a proof-number tree on disk, whose leaves go to the solver. See docs/campaigns.md."""
