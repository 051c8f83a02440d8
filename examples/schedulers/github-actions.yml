# Save as .github/workflows/tieout.yml. requirements.txt names tieout and the extras that the suite needs.
name: tieout
on:
  schedule:
    - cron: "15 6 * * *"
  workflow_dispatch:
    inputs:
      day: {description: "The day to check, such as 2026-03-10 (default: yesterday)"}
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install -r requirements.txt
      - name: Check the data
        env:
          DAY: ${{ inputs.day }}
          TIEOUT_HISTORY: ${{ secrets.TIEOUT_HISTORY || 'off' }}
        run: >-
          tieout run --var day="${DAY:-$(date -d yesterday +%F)}"
          --no-samples --markdown "$GITHUB_STEP_SUMMARY" --html report.html
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: tieout-report, path: report.html}
