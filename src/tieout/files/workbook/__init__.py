"""Parses a workbook in a process of its own. It imports little, so that it starts quickly."""
