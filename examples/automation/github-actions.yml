name: Harvest
on:
  schedule:
    - cron: "30 5 * * *"
  workflow_dispatch:
concurrency: harvest # two jobs at once would each count their own calls

jobs:
  harvest:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install ./pagewalk # wherever you keep a clone of Pagewalk
      - uses: actions/cache/restore@v4
        with:
          path: .pagewalk
          key: pagewalk-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: pagewalk-
      - run: pagewalk run shop-project.json --require-delivery
        timeout-minutes: 300 # leaves time to save the folder
        env:
          SHOP_URL: ${{ vars.SHOP_URL }}
          WAREHOUSE_URL: ${{ vars.WAREHOUSE_URL }}
          PAGEWALK_SECRET_SHOP: ${{ secrets.SHOP_PASSWORD }}
          PAGEWALK_SECRET_WAREHOUSE: ${{ secrets.WAREHOUSE_PASSWORD }}
      - uses: actions/cache/save@v4
        if: always() # a run that failed has spent calls too
        with:
          path: .pagewalk
          key: pagewalk-${{ github.run_id }}-${{ github.run_attempt }}
