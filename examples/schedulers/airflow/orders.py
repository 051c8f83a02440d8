"""Publishes a day's orders only if they pass. Needs an Airflow connection named `warehouse`."""

from datetime import datetime, timedelta

from airflow.sdk import DAG, task

from tieout.integrations.airflow import TieoutOperator

with DAG("orders", schedule="@daily", start_date=datetime(2026, 1, 1), catchup=False):
    check = TieoutOperator(
        task_id="check",
        suite="tieout.yml",
        connections={"DWH": "warehouse"},
        vars={"day": "{{ ds }}"},
        retries=2,
        retry_delay=timedelta(minutes=5),
    )

    @task
    def publish(result):
        print(f"Publishing. {result['message']}")

    publish(check.output)
