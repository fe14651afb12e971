"""The numerical core: tree ensembles as arrays, and the kernels that explain them."""
