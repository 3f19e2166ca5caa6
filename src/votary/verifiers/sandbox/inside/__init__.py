"""What runs inside the sandbox, where there is only the standard library."""

SCRATCH_BYTES = 64 * 2**20
