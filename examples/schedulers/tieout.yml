# The suite that every recipe here runs. The orders of 2026-03-09 are sound; those of 2026-03-10 are not.
# To read a database in place of the file, see airflow/tieout.yml.
name: orders
vars: {day: "${yesterday}"}
datasets:
  orders: {file: orders.csv, where: "order_day = ${day}"}
checks:
  amounts:
    kind: rules
    dataset: orders
    rules:
      - {column: amount, type: decimal, gt: 0}
  ids:
    kind: rules
    dataset: orders
    rules:
      - {column: id, unique: true}
