"""Compilation, threads, time limits and progress."""
