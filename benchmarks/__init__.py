"""Measurements that compare alternatives in one run."""
