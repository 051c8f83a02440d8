name: orders
connections:
  dwh: ${DWH}
datasets:
  orders: {connection: dwh, table: orders, where: "order_day = ${day}"}
checks:
  amounts:
    kind: rules
    dataset: orders
    rules:
      - {column: amount, gt: 0}
