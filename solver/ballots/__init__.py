"""The openings that tournaments draw by lot. Nothing here is compiled."""
