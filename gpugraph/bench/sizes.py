"""The settings that a job of `gpugraph bench` shares with its peers."""

PRODUCTS = 10
EIGENPAIRS = 8
TOP = 10
EPOCHS, HIDDEN = 10, 64
