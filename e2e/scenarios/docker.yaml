# What is particular to the `docker` provider. The tiers `docker`, `podman` and `gvisor` also run the other files' scenarios.
defaults: {on: [docker]}
shared:
  - &all_engines [docker, podman, gvisor]
  # Lists the containers of this scenario's sandboxes, by a word in their metadata.
  - &containers
    CONTAINERS: "docker ps --all --format '{{.State}} {{.Label \"abx.sandbox\"}}'"
scenarios:
  - id: the-docker-provider-keeps-the-contract
    on: [docker, podman]
    steps: [{run: abx --json provider test docker, json: {passed: 18, failed: 0, skipped: 0, ...: }}]
  # The case for ports gives its server five seconds to start, which gVisor may need on a busy machine.
  - id: files-keep-the-contract-under-gvisor
    on: [gvisor]
    steps: [{run: abx --json provider test docker -k files_, json: {passed: 3, failed: 0, ...: }}]
  - id: base-has-a-user-sudo-and-tools
    on: [docker, podman]
    steps:
      - {run: "abx once 'id -un; pwd; sudo -n id -un 2>/dev/null; git --version; python3 -V'", stdout: {like: '^user\n/home/user\nroot\ngit version .*\nPython 3'}}
      - {run: "abx once -e a.b=c -e HOME=/tmp 'echo $HOME; env | grep -c ^ABX_WORD; tr \"\\0\" \"\\n\" < /proc/$$/environ | grep ^a.b'", stdout: "/tmp\n0\na.b=c\n"}
      - {run: abx provider info docker; abx doctor, stdout: {like: '(?s)answers at unix://.*ok +docker'}}
  - id: a-container-is-unprivileged
    sandbox: true
    steps:
      - run: docker inspect --format '{{.HostConfig.Privileged}} {{.HostConfig.PidsLimit}} {{len .Mounts}}' $(docker ps -qf label=abx.id=$S)
        stdout: "false 2048 0\n"
      - {run: abx exec -u root $S 'grep -E "CapBnd|Seccomp:" /proc/self/status; mount -t tmpfs t /mnt 2>/dev/null || echo refused', stdout: "CapBnd:\t00000000a00405fb\nSeccomp:\t2\nrefused\n"}
      - {run: "abx once --mount ${DOCKER_HOST#unix://}:/s true", status: 2, stderr: {has: [control the container engine]}}
      - {run: 'socket=${DOCKER_HOST#unix://}; abx once --mount ${socket%/*}:/s true', status: 2, stderr: {has: [control the container engine]}}
      - {run: mkdir -p ~/.abx; abx once --mount ~:/s true, status: 2, stderr: {has: [.abx]}}
  - id: only-what-has-our-label-is-touched
    sandbox: true
    steps:
      - {run: 'abx --json sandbox snapshot create $S | grep -o ''s[0-9a-f]\{20\}''', save: SNAPSHOT}
      # A container that is started from a snapshot's image inherits its labels.
      - {run: "docker create $(docker images --format '{{.Repository}}:{{.Tag}}' | grep $SNAPSHOT)", save: OTHER}
      - {run: ABX_HOME=~/other abx list; ABX_HOME=~/other abx kill --all >/dev/null; abx -q list | cut -f1, stdout: "No sandboxes found\n${S}\n"}
      - {run: abx kill --all >/dev/null; abx sandbox snapshot delete $SNAPSHOT >/dev/null; abx list; docker rm $OTHER, stdout: "No sandboxes found\n${OTHER}\n"}
  - id: the-deadline-holds-without-abx
    on: *all_engines
    steps:
      - {run: abx create -d --timeout 600, creates: S}
      - {run: abx exec $S 'kill -9 -1'; docker ps -q --filter label=abx.id=$S | wc -l; abx sandbox timeout $S 2 >/dev/null, stdout: "1\n"}
      - {run: docker ps -aq --filter label=abx.id=$S, within: 30, stdout: ''}
  - id: no-container-outlives-a-killed-abx
    env: *containers
    strays: 9
    steps:
      - run: |
          RANDOM=7
          for round in {1..8}; do
            abx up k$round --timeout 3 --metadata killed=$RANDOM-$$ >/dev/null 2>&1 & sleep 0.$((RANDOM % 6))$((RANDOM % 10)); kill -9 $! 2>/dev/null; wait $! 2>/dev/null
          done; abx up last --timeout 10 --metadata killed=1 >/dev/null; eval "$CONTAINERS" | grep -c '^running.*"killed"'
        stdout: {like: '^[1-9]'}
      # No abx runs here. A container that was never started has no process, and waits for the next command.
      - {run: 'eval "$CONTAINERS" | grep \"killed\" | grep -v ^created; true', within: 30, stdout: ''}
      - {run: 'abx list; eval "$CONTAINERS" | grep -c \"killed\"; true', within: 10, stdout: "No sandboxes found\n0\n"}
  - id: a-kept-container-keeps-its-files
    on: *all_engines
    steps:
      - {run: abx up dev --keep, creates: S}
      - {run: abx exec dev 'echo kept > f'; abx sandbox timeout dev 1 >/dev/null}
      - {run: docker ps -q --filter label=abx.id=$S, within: 30, stdout: ''}
      - {run: abx info dev; abx exec dev cat f, stdout: {has: ['State: paused', "kept\n"]}}
  - id: a-pause-outlasts-the-deadline
    on: *all_engines
    sandbox: true
    steps:
      - {run: abx exec -b $S sleep 300 2>&1, save: PID}
      - {run: abx sandbox timeout $S 15 >/dev/null; abx sandbox pause $S >/dev/null; sleep 16; abx info $S, stdout: {has: ['State: paused']}}
      - {run: abx sandbox resume $S >/dev/null; abx sandbox process list $S; abx sandbox process signal $S $PID >/dev/null, stdout: {has: [sleep 300]}}
      - {run: abx sandbox process list $S, within: 10, stdout: "No processes found.\n"}
  - id: copies-of-a-container
    on: *all_engines
    steps:
      - {run: abx up dev -e A=1, creates: S}
      - {run: abx exec dev 'echo one > f'; abx up try --from dev, creates: T}
      - {run: abx exec dev 'echo two > f'; abx exec try 'cat f; echo $A'; abx sandbox snapshot list, stdout: {like: '^one\n1\nNo snapshots'}}
      - {run: 'docker inspect --format {{.Image}} $(docker ps -qf label=abx.id=$T)', save: IMAGE}
      - {run: abx kill try >/dev/null; abx list >/dev/null; docker image inspect $IMAGE >/dev/null 2>&1 || echo gone, within: 10, stdout: "gone\n"}
  - id: mounts-volumes-and-limits-of-a-container
    on: [docker, podman]
    steps:
      - {run: mkdir -m 777 d; echo host > d/f; abx once --mount d:~/a/b --mount d:/rw:rw 'cat a/b/f; touch a/b/g 2>/dev/null || echo read-only; touch a/c /rw/made'; ls d, stdout: "host\nread-only\nf\nmade\n"}
      - {run: abx -q once --volume cache:~/.cache/x 'echo cached > .cache/x/f'; abx up dev --volume cache:/data, creates: S}
      - {run: abx exec dev cat /data/f; abx volume delete cache -y, status: 1, stdout: "cached\n", stderr: {has: ['${S}']}}
      - {run: abx kill dev >/dev/null; abx volume delete cache -y >/dev/null && abx --json volume list, within: 10, json: []}
      - {run: abx once --disk 1G true; abx once --nested true, status: 1, stderr: {has: [E8004, --disk, --nested]}}
      - {run: abx mcp start --disk 1G; abx mcp start --nested; abx mcp start --allow-host a.test, status: 1, stderr: {has: [E8004, --disk, --nested, --allow-host]}}
  - id: a-containers-limits-hold
    on: [docker, podman]
    steps:
      - {run: "abx once --memory 64M python3 -c 'b\"x\" * (200 << 20)'", status: 137}
      - {run: abx once --cpus 0.5 'cat /sys/fs/cgroup/cpu/cpu.cfs_quota_us 2>/dev/null || cat /sys/fs/cgroup/cpu.max', stdout: {like: '^50000\b'}}
      - {run: abx once --cpus 4096 true, status: 2, stderr: {has: [--cpus]}}
  - id: what-podman-would-ignore-is-refused
    on: [podman]
    steps:
      - {run: abx --opt runtime=runsc once true, status: 1, stderr: {has: [E8004, runsc]}}
  - id: all-of-the-network-or-none
    steps:
      - {run: abx up server, creates: S}
      - {run: "abx job start server python3 -m http.server 8000 >/dev/null; abx exec server hostname -i", save: ADDRESS}
      - {run: 'abx once curl -sfo /dev/null http://$ADDRESS:8000', within: 20}
      - {run: 'abx once --no-network curl -sfo /dev/null http://$ADDRESS:8000', status: 7}
      - run: for option in --allow-host=a.test --no-private-network --host-port=80 --secret=KEY@a.test; do KEY=x abx once $option true 2>&1 | grep -c E8004; done; abx network close server
        status: 1
        stdout: "1\n1\n1\n1\n"
        stderr: {has: [E8004]}
  - id: an-agent-in-a-container-needs-consent
    env: {OPENAI_API_KEY: sk-made-up, OPENAI_BASE_URL: 'https://model.test/v1'}
    steps:
      - run: |
          git init -q app; git -C app -c user.name=test -c user.email=test@site.test commit -q --allow-empty -m one; mkdir t
          printf '#!/bin/sh\necho "key $OPENAI_API_KEY"\n' > t/qwen; printf '#!/bin/sh\n' > t/npm; chmod +x t/*
          printf 'FROM %s\nCOPY qwen npm /usr/local/bin/\nUSER user\nCMD []\nENTRYPOINT []\n' $(docker images --format '{{.Repository}}:{{.Tag}}' localhost/abx-base) > t/Dockerfile
          abx -q deploy t -y -a agents >/dev/null
      - {run: cd app; abx agent qwen -t agents; abx list, stdout: "No sandboxes found\n", stderr: {has: [E8004, could read your key in OPENAI_API_KEY, private networks, --yes]}}
      - {run: cd app; abx agent qwen -t agents, terminal: [{see: anyway, type: "n\r"}], status: 1}
      - {run: cd app; abx agent qwen -t agents --name a --yes, stdout: "key sk-made-up\n", stderr: {has: [could read your key]}}
      - {run: abx -q list | cut -f1, creates: S}
      - {run: 'docker inspect $(docker ps -qf label=abx.id=$S) | grep -c sk-made-up; true', stdout: "0\n"}
  - id: templates-of-containers
    on: [docker, podman]
    steps:
      - {run: abx -q template from-image docker.io/library/busybox --name small --start-cmd 'httpd -f -p 80 -h /etc' --ready-cmd 'nc 127.0.0.1 80 </dev/null'}
      - {run: abx up dev -t small, creates: S}
      - {run: echo hi > f; abx -q upload dev f /d/f >/dev/null; abx exec dev 'id -u; cat /d/f -; pidof httpd | wc -w' <<< piped, stdout: "0\nhi\npiped\n1\n"}
      - {run: abx template delete small -y >/dev/null; abx exec dev true; abx create -d small, status: 1, stderr: {has: [E2001]}}
      - {run: abx -q template from-image docker.io/library/busybox --name bad --start-cmd 'echo broken; exit 3' --ready-cmd false >/dev/null; abx once -t bad true, status: 1, stderr: {has: [broken]}}
      - {run: abx template from-image 127.0.0.1:1/absent --name absent, status: 1, stderr: {has: [E7021]}}
  - id: deploy-to-the-docker-provider
    steps:
      - {run: "mkdir t; printf 'FROM busybox\\nCOPY note /note\\nENV PATH=/opt/bin:/bin\\nWORKDIR /app\\n' > t/Dockerfile; echo first > t/note; abx -q deploy t -y"}
      - {run: abx up old -t t, creates: S}
      - {run: echo second > t/note; abx -q deploy t -y >/dev/null; abx once -t t 'cat /note; pwd; echo $PATH'; abx exec old cat /note, stdout: "second\n/app\n/opt/bin:/bin\nfirst\n"}
  - id: serve-and-mcp-on-containers
    needs: [peers]
    steps:
      - run: |
          abx -q serve --port 0 > exports & trap "kill $!; wait" EXIT; until [ -s exports ]; do sleep 0.05; done; . ./exports
          $ABX_E2E_PEERS/venv/bin/python $E2E/peers/sdk_on_containers.py
        stdout: "done\n"
      - run: |
          { echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}'
            echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
            echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"run_command","arguments":{"command":"echo $((6 * 7))x"}}}'
            until grep -qs '"id":2' replies; do sleep 0.05; done; } | abx -q mcp start > replies; cat replies
        stdout: {has: [42x]}
  - id: gvisor-is-a-kernel-of-its-own
    steps:
      - {run: abx --opt runtime=runsc up dev, creates: S}
      - {run: abx up copy --from dev, creates: T}
      - {run: abx exec copy dmesg, stdout: {has: [gVisor]}}
      - {run: echo ABX_DOCKER_RUNTIME=runc > .env; abx config set docker_runtime runsc >/dev/null 2>&1; abx once dmesg, stdout: {has: [gVisor]}}
      - {run: abx --opt runtime=runc exec dev true, stderr: {has: [keeps its own]}}
      - {run: abx --opt runtime=absent once true, status: 1, stderr: {has: [absent]}}
  - id: an-engine-that-stops-is-named
    sandbox: true
    steps:
      # The relay stands for the engine, which the other scenarios still need.
      - run: |
          socat UNIX-LISTEN:relay.sock,fork UNIX:${DOCKER_HOST#unix://} & relay=$!; until [ -S relay.sock ]; do sleep 0.05; done
          DOCKER_HOST=unix://$PWD/relay.sock abx exec $S 'echo up; sleep 100' > out & until [ -s out ]; do sleep 0.05; done
          kill $relay $(pgrep -P $relay); wait $!
        status: 125
        stderr: {has: [container engine at unix://, does not answer]}
      - {run: 'abx exec $S "echo up; sleep 100" > out2 & until [ -s out2 ]; do sleep 0.05; done; docker kill $(docker ps -qf label=abx.id=$S) >/dev/null; wait $!', status: 125, stderr: {has: [ended before]}}
  - id: the-engine-is-found-as-docker-finds-it
    steps:
      # In a fresh /run, no engine of this machine can be found.
      - run: |
          cat > find <<'END'
          mount -t tmpfs run /run; socket=${DOCKER_HOST#unix://}; unset DOCKER_HOST
          found() { abx provider info docker | grep -o 'at unix://.*\|No container engine was found\|context cannot be used' | sed "s|$HOME|~|; s|$socket|ours|"; }
          found; mkdir -p ~/.colima/default; ln -s $socket ~/.colima/default/docker.sock; found
          python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("/run/docker.sock")'; found
          ln -sf $socket /run/docker.sock; found
          docker context create mine --docker host=unix://$socket >/dev/null 2>&1; docker context use mine >/dev/null 2>&1; found
          DOCKER_CONTEXT=absent found; DOCKER_HOST=unix:///run/docker.sock found
          END
          unshare --mount bash find
        stdout: "No container engine was found\nat unix://~/.colima/default/docker.sock\nat unix://~/.colima/default/docker.sock\nat unix:///var/run/docker.sock\nat unix://ours\ncontext cannot be used\nat unix:///run/docker.sock\n"
  - id: a-missing-engine-is-named
    on: [offline]
    env: {ABX_PROVIDER: docker}
    steps:
      - {run: abx --json once true, status: 1, json: {code: E7023, ...: }}
      - {run: abx doctor, status: 1, stdout: {like: 'fail +docker .*no-engine.sock'}}
      - {run: 'DOCKER_HOST=ssh://a.test abx list; DOCKER_HOST=tcp://127.0.0.1:1 DOCKER_TLS_VERIFY=1 abx list', status: 1, stderr: {like: '(?s)(neither TLS nor SSH.*){2}'}}
  - id: where-local-cannot-run-docker-is-named
    env: {ABX_PROVIDER: local}
    steps:
      - {run: "echo 'echo 0 > /proc/sys/user/max_user_namespaces; exec \"$@\"' > forbid"}
      - {run: unshare -r sh forbid abx once true, status: 1, stderr: {has: [E2000, answers at unix://, so --provider docker can]}}
      - {run: DOCKER_HOST=unix://$PWD/absent unshare -r sh forbid abx doctor, status: 1, stdout: {has: [--provider docker, no engine answers]}}
  - id: a-plugin-named-docker-keeps-its-id
    on: [offline]
    needs: [python3]
    steps:
      - run: |
          cp -r $E2E/../examples/plugin p; sed -i 's/^id = .*/id = "docker"/' p/abx-provider.toml; abx provider install ./p -y 2>&1 | grep -c 'built in'
          sed -i 's/^id = .*/id = "dockex"/' p/abx-provider.toml; abx provider install ./p --link -y >/dev/null 2>&1
          cd ~/.abx/providers; mv dockex docker; sed -i s/dockex/docker/g docker/.abx-install.json $OLDPWD/p/abx-provider.toml
        stdout: "1\n"
      - {run: abx -q provider list | grep -c docker; abx provider info docker, stdout: {like: '^1\n', lacks: [engine]}}
      - {run: abx provider uninstall docker -y >/dev/null; abx provider info docker, stdout: {has: [container engine]}}
