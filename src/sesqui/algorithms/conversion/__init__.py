"""The formats that `convert` writes, and what each does about the things that it cannot hold."""
