"""Measurements that docs/benchmarks.md reports. Run them on an otherwise idle machine."""
