#!/usr/bin/env bash
# A cluster on loopback: etcd, three hosts, two gateways, and bots that go through portals.
# It needs `etcd` and `nearcast` in PATH, or the latter's path in NEARCAST. Ctrl-C ends it all.
set -euo pipefail
nearcast=${NEARCAST:-nearcast} port=${PORT:-7400} bots=${BOTS:-100}
etcd=http://127.0.0.1:$((port + 79)) folder=$(mktemp -d)
NEARCAST_GATEWAY_SECRET=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
export NEARCAST_GATEWAY_SECRET NEARCAST_LOG=${NEARCAST_LOG:-warn}
trap 'kill -9 $(jobs -p) 2>/dev/null; wait 2>/dev/null; rm -rf "$folder"' EXIT
hash etcd "$nearcast"

etcd --data-dir "$folder/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
  --listen-peer-urls "http://127.0.0.1:$((port + 78))" 2>"$folder/etcd.log" &
for host in a b c; do
  "$nearcast" serve --cluster "$etcd" --host $host --data "$folder/saves" --populate \
    --gateway 127.0.0.1:0 --admin 127.0.0.1:0 >/dev/null &
  echo "host $host is process $!"
done
"$nearcast" gateway --cluster "$etcd" --listen "127.0.0.1:$port" --admin "127.0.0.1:$((port + 80))" >/dev/null &
"$nearcast" gateway --cluster "$etcd" --listen "127.0.0.1:$((port + 1))" >/dev/null &

for move in "meadow a" "cave b"; do
  # shellcheck disable=SC2086
  until "$nearcast" cluster move $move --cluster "$etcd" >/dev/null 2>&1; do
    ((SECONDS < 30)) || { tail "$folder/etcd.log"; exit 1; }
    sleep 0.2
  done
done
for gateway in "$port" $((port + 1)); do
  "$nearcast" bots --connect "127.0.0.1:$gateway" --count $((bots / 2)) --portals --partial-views --seconds 86400 &
done

cat <<TEXT

Which host runs what: http://127.0.0.1:$((port + 80))/
Kill a host with kill -9, or try:
  $nearcast cluster status --cluster $etcd
  $nearcast cluster drain a --cluster $etcd
TEXT
wait
