#!/usr/bin/env bash
# A cluster on loopback: etcd, three hosts, two gateways, and bots that go through portals.
# It needs `etcd` and `nearcast` in PATH, or the latter's path in NEARCAST. Ctrl-C ends it all.
set -euo pipefail
nearcast=${NEARCAST:-nearcast} port=${PORT:-7400} bots=${BOTS:-100}
etcd=http://127.0.0.1:$((port + 79)) folder=$(mktemp -d)
NEARCAST_GATEWAY_SECRET=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
export NEARCAST_GATEWAY_SECRET NEARCAST_LOG=${NEARCAST_LOG:-warn}
# All are stopped before any is killed, so that none warns of another's end.
trap '{ set +e; kill -STOP $(jobs -p); kill -9 $(jobs -p); wait; } 2>/dev/null; rm -rf "$folder"' EXIT
for program in etcd "$nearcast"; do
  command -v "$program" >/dev/null || { echo "$program is not in PATH" >&2; exit 2; }
done
for taken in 0 1 78 79 80; do
  if (: <"/dev/tcp/127.0.0.1/$((port + taken))") 2>/dev/null; then
    echo "port $((port + taken)) is taken; set PORT to another than $port" >&2
    exit 2
  fi
done

# In a process group of its own, so that Ctrl-C reaches only this script.
start() {
  set -m
  "$@" </dev/null &
  set +m
}
# Repeats a `nearcast cluster` command until it works.
await() {
  until "$nearcast" cluster "$@" --cluster "$etcd" >"$folder/last.log" 2>&1; do
    ((SECONDS < 30)) || { tail "$folder/etcd.log" "$folder/last.log" >&2; exit 1; }
    sleep 0.2
  done
}

start etcd --data-dir "$folder/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
  --listen-peer-urls "http://127.0.0.1:$((port + 78))" 2>"$folder/etcd.log"
await status
for host in a b c; do
  start "$nearcast" serve --cluster "$etcd" --host $host --data "$folder/saves" --populate \
    --gateway 127.0.0.1:0 --admin 127.0.0.1:0 >/dev/null
  echo "host $host is process $!"
done
start "$nearcast" gateway --cluster "$etcd" --listen "127.0.0.1:$port" --admin "127.0.0.1:$((port + 80))" >/dev/null
start "$nearcast" gateway --cluster "$etcd" --listen "127.0.0.1:$((port + 1))" >/dev/null

await move meadow a
await move cave b
for gateway in "$port" $((port + 1)); do
  start "$nearcast" bots --connect "127.0.0.1:$gateway" --count $((bots / 2)) --portals --partial-views \
    --seconds 86400 >>"$folder/bots.log" 2>&1
done

cat <<TEXT

Which host runs what: http://127.0.0.1:$((port + 80))/
Kill a host with kill -9, or try:
  $nearcast cluster status --cluster $etcd
  $nearcast cluster drain a --cluster $etcd
  tail -f $folder/bots.log
Ctrl-C ends it all.
TEXT
wait
