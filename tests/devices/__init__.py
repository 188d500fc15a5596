"""The devices and compilers that stand in for a GPU. docs/testing.md says what each proves."""
