# Every flight that left New York in 2013: the nycflights13 tables, by Hadley Wickham (CC0).
datasets:
  flights: {file: data/flights.csv, null_values: [NA]}
  airports: {file: data/airports.csv, null_values: [NA]}
  weather: {file: data/weather.csv, null_values: [NA]}

checks:
  flights:
    kind: rules
    dataset: flights
    show: [time_hour, carrier, flight, origin]
    rules:
      - {metric: row_count, eq: 336776}
      - {column: dep_time, not_null: true, rate: 97%}    # a cancelled flight has none
      - {column: arr_delay, lte: 60, rate: 90%}
      - {column: dest, references: {dataset: airports, column: faa}}

  weather:
    kind: rules
    dataset: weather
    show: [origin, time_hour]
    rules:
      - {columns: [origin, year, month, day, hour], unique: true}
      - {column: wind_speed, lte: 200, optional: true}

  weather_profile:
    kind: profile
    dataset: weather
