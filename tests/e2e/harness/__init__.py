"""Real servers, the real program and independent lake readers, for tests and benchmarks."""
