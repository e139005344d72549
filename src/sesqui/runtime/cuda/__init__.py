"""A GPU through numba-cuda: its memory, and kernels linked for it. numba-cuda is imported when a device is opened."""
