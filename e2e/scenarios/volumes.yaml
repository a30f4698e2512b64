# Volumes: files that outlive a sandbox, through the commands and through E2B's SDKs.
shared:
  - &serve 'abx -q serve --port 0 > exports & server=$!; until [ -s exports ]; do sleep 0.05; done; . ./exports'
  - &callers {on: [local-root], needs: [peers, newuidmap, setpriv, ip, /bin/busybox]}
  - &owners
    run: |
      cat > script <<'END'
      abx -q once --volume v:/v 'cd /v; echo user > own; sudo sh -c "umask 077; mkdir dir; echo root > dir/file"'
      abx once --volume v:/v 'cat /v/own; sudo cat /v/dir/file'
      abx -q serve --port 0 > exports & server=$!; until [ -s exports ]; do sleep 0.05; done; . ./exports
      token=$(curl -s -H "X-API-Key: $E2B_API_KEY" $E2B_API_URL/volumes/v | grep -oP '"token":"\K\w+')
      curl -s -H "Authorization: Bearer $token" "$E2B_API_URL/volumecontent/v/file?path=/dir/file"; kill $server
      abx volume delete v --yes
      END
  - &owners_work "user\nroot\nroot\nDeleted volume v\n"
defaults: {on: [local-root, local-user]}
scenarios:
  - &warm
    id: a-second-run-is-warm
    steps:
      - {run: "abx once --volume cache:~/.cache 'echo cold >> ~/.cache/runs'", stderr: "Created volume cache\n"}
      - {run: "abx once --volume cache:~/.cache/ 'echo warm >> ~/.cache/runs; cat ~/.cache/runs'", stdout: "cold\nwarm\n"}
      - {run: abx --json volume list, json: [{name: cache, volumeId: cache}]}
      - {run: abx --json volume delete cache --yes, stdout: {has: [success]}}
      - {run: abx volume list, stdout: "No volumes.\n"}
  - {<<: *warm, id: a-second-run-is-warm-on-a-service, on: [served], env: {ABX_PROVIDER: e2b-api}}
  - id: commands
    steps:
      - {run: abx --json volume create data, json: {name: data, volumeId: data}, stdout: {lacks: [token]}}
      - {run: abx volume create data, status: 1, stderr: {has: [E2031, exists already]}}
      - {run: abx volume create ../x, status: 2, stderr: {has: [cannot name a volume]}}
      - {run: abx volume delete absent --yes, status: 4, stderr: {has: [E2030, abx volume list]}}
      - {run: abx once --volume ./data:/data true, status: 2, stderr: {has: [use --mount]}}
      - {run: abx once --volume data:/a --volume other:/a true, status: 2, stderr: {has: [two mounts]}}
      - {run: abx once --volume data:/a --mount .:/a true, status: 2, stderr: {has: [two mounts]}}
      - {run: abx once --volume data:/proc/a true, status: 2, stderr: {has: [needs /proc/a]}}
      - {run: abx up dev --volume data:/data, creates: S}
      - {run: abx up dev --volume data:/data, stdout: "${S}\n"}
      - {run: abx up dev --volume data:/other, status: 2, stderr: {has: [--volume]}}
      - {run: abx volume delete data --yes, status: 1, stderr: {has: [E2031, '${S}']}}
      - {run: abx kill dev >/dev/null; abx volume ls | grep -c data; abx volume delete data -y, stdout: "1\nDeleted volume data\n"}
  - id: a-fork-shares-a-volume-and-a-snapshot-leaves-it-out
    steps:
      - {run: abx -q up dev --volume data:/data, creates: S}
      - {run: "abx exec dev 'echo first > /data/file'; abx up copy --from dev", creates: T}
      - {run: "abx exec copy 'echo second >> /data/file'; abx exec dev cat /data/file", stdout: "first\nsecond\n"}
      - run: abx sandbox snapshot create dev -n saved >/dev/null; abx once -t saved 'ls -A /data | wc -l'; abx sandbox snapshot delete saved >/dev/null
        stdout: "0\n"
      - {run: abx kill dev copy >/dev/null; abx -q volume delete data -y >/dev/null}
  - id: many-commands-make-one-volume
    steps:
      - run: |
          for n in 1 2 3 4 5 6; do abx -q once --volume shared:/v touch /v/$n & done; wait
          abx once --volume shared:/v 'ls /v | xargs'; ls -A ~/.abx/local/volumes; abx volume delete shared -y >/dev/null
        stdout: "1 2 3 4 5 6\nshared\n"
  - id: what-a-crash-left-is-removed
    steps:
      - {run: abx volume create a >/dev/null; mv ~/.abx/local/volumes/a ~/.abx/local/volumes/.1234; abx volume list, stdout: "No volumes.\n"}
      - {run: test ! -e ~/.abx/local/volumes}
  - id: a-provider-without-volumes-refuses-first
    on: [alibaba]
    steps:
      - {run: abx once --volume cache:/cache true, status: 1, stderr: {has: [E8004, --volume]}, requests: ''}
      - {run: abx volume list, status: 1, stderr: {has: [E8004]}, requests: ''}
  - id: a-writer-is-frozen-before-a-volume-fills-the-disk
    on: [local-root]
    needs: [unshare]
    steps:
      - run: |
          mkdir small; ABX_HOME=$PWD/small unshare -m bash -c 'mount -t tmpfs -o size=400m none small; S=$(abx -q up dev --volume v:/v)
            abx exec $S "while head -c 4M /dev/zero >> /v/large; do sleep 0.05; done" 2> err &
            until grep -qs . err; do sleep 0.1; done; sleep 0.5; (($(df -m --output=avail small | tail -1) > 20)) && cat err
            abx kill $S >/dev/null; wait'
        stdout: {like: "^abx: .*frozen, because the host's disk has only"}
  - {<<: *callers, id: owners-with-an-id-range, steps: [*owners, {run: $E2E/peers/as-caller range < script, stdout: *owners_work}]}
  - {<<: *callers, id: owners-with-a-single-id, steps: [*owners, {run: $E2E/peers/as-caller single < script, stdout: *owners_work}]}
  - id: python-sdk
    on: [local-root]
    needs: [peers]
    env: {SERVE: *serve}
    steps:
      - run: eval "$SERVE"; trap 'kill $server' EXIT; $ABX_E2E_PEERS/venv/bin/python -B $E2E/peers/sdk_volumes.py
        stdout: {like: '^(ok .*\n){7}$'}
  - &javascript
    id: javascript-sdk
    on: [local-root]
    needs: [peers]
    env: {SERVE: *serve}
    steps:
      - run: eval "$SERVE"; trap 'kill $server' EXIT; $ABX_E2E_PEERS/node22/bin/node $E2E/peers/sdk_volumes.mjs
        stdout: "ok\n"
  - {<<: *javascript, id: content-is-passed-on-to-a-service, on: [served], env: {SERVE: *serve, ABX_PROVIDER: e2b-api}}
  - id: a-damaged-record-keeps-its-volume
    on: [local-user]
    steps:
      - run: |
          abx volume create data >/dev/null; kept=~/.abx/local/sandboxes/kept; mkdir -p $kept; echo '{"paused": true' > $kept/record.json
          abx volume delete data -y; echo $?; rm -r $kept; abx volume delete data -y
        stdout: "1\nDeleted volume data\n"
        stderr: {has: [record.json]}
  - id: an-agent-gets-no-mount-that-it-could-redirect
    on: [local-user]
    steps:
      - {run: mkdir -p a/b; abx mcp start --mount a:/a:rw --mount a/b:/b, status: 2, stderr: {has: [replaced with a link]}}
