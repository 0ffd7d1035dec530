"""The one layer that knows Numba's options, LLVM and raw addresses."""
