version: 2
sources:
  - name: pagewalk
    meta:
      external_location: "{{ env_var('PAGEWALK_HOME', '.pagewalk') }}/data/datasets/{name}/current/data.parquet"
    tables:
      - name: orders
      - name: order_lines
