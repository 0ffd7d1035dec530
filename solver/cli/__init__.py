"""The `crownhead` command. Each module imports its kernels only when its command runs, so `--help` is quick."""
