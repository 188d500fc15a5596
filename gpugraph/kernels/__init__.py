"""The few loops that array operations cannot do fast. docs/kernels.md says how to write one."""
