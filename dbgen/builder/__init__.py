"""Plans a build, fits it to memory and disk, runs it on threads or a cluster and resumes it."""
