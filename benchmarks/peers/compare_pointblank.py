"""pointblank's `tbl_match`, which has no key and says only whether two tables are the same, so they are sorted."""

import sys

import pointblank as pb
import polars as pl

source, target = (pl.read_parquet(path).sort("id") for path in sys.argv[1:])
print("same" if pb.Validate(target).tbl_match(source).interrogate().all_passed() else "different")
