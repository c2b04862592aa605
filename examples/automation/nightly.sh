#!/bin/sh
# For cron:  30 5 * * *  /srv/shop/nightly.sh
cd "$(dirname "$0")" || exit 1
set -a
. ./production.env # SHOP_URL, WAREHOUSE_URL, PAGEWALK_HOME and the secrets; not in git
set +a

pagewalk run shop-project.json --require-delivery --json >reports.json 2>last-run.log
code=$?
[ "$code" -eq 0 ] || cat last-run.log # cron mails whatever is printed
exit "$code"
