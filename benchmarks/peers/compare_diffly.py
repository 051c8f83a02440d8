"""diffly on lazy frames. Prints changed, missing and extra rows."""

import sys

import polars as pl
from diffly import compare_frames

source, target = map(pl.scan_parquet, sys.argv[1:])
found = compare_frames(source, target, primary_key="id", abs_tol=0, rel_tol=0)
print(found.num_rows_joined_unequal(), found.num_rows_left_only(), found.num_rows_right_only())
