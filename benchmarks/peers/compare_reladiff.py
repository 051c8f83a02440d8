"""reladiff's checksums across two servers, on 4 threads. Prints changed, missing and extra rows."""

import sys

from reladiff import connect_to_table, diff_tables

THREADS = 4
COLUMNS = ("customer_id", "amount", "discount", "status", "country", "email", "note", "order_day", "created_at")

source, target = (
    connect_to_table(url, table, "id", thread_count=THREADS, extra_columns=COLUMNS)
    for url, table in zip(sys.argv[1:], ("source", "target"), strict=True)
)
keys = {"-": set(), "+": set()}
for sign, row in diff_tables(source, target, max_threadpool_size=THREADS):
    keys[sign].add(row[0])
print(len(keys["-"] & keys["+"]), len(keys["-"] - keys["+"]), len(keys["+"] - keys["-"]))
