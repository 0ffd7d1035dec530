"""Runs tasks on the workers of a Dask cluster, for builds and campaigns alike. Dask is imported only when used."""
