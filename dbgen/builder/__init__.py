"""Plans a build, fits it to memory and disk, runs it on threads and resumes it."""
