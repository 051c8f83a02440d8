"""datacompy on Polars, its quickest way on one machine. Prints changed, missing and extra rows."""

import sys

import polars as pl
from datacompy import PolarsCompare

found = PolarsCompare(*map(pl.read_parquet, sys.argv[1:]), join_columns="id")
print(len(found.intersect_rows) - found.count_matching_rows(), len(found.df1_unq_rows), len(found.df2_unq_rows))
