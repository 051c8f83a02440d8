from report.browser import chromium, page  # noqa: F401
