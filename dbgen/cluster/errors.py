"""How work on a cluster fails."""

from dbgen.errors import CrownheadError


class ClusterError(CrownheadError):
    """The scheduler is out of reach, or a worker is unfit. What was finished is kept."""
