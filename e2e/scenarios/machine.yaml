# A local sandbox as a machine: sudo and packages, what programs expect, mounts and limits.
shared:
  # `as-caller` covers the plain users, and gives the sandboxes a network with the test's own server.
  - &callers {on: [local-root], needs: [peers, newuidmap, setpriv, ip, /bin/busybox, /usr/bin/npm, /usr/bin/pip]}
  - &packages
    run: |
      cp -r $ABX_E2E_PEERS/packages .; mkdir tool
      echo '{"name": "tool", "version": "1.0.0", "bin": {"tool": "main.js"}}' > tool/package.json
      printf '#!/usr/bin/env node\nconsole.log("from npm")\n' > tool/main.js; tar -czf tool.tgz tool
      mkdir -p wheel/mod-1.dist-info; echo 'print("from pip")' > wheel/mod.py; touch wheel/mod-1.dist-info/RECORD
      printf 'Metadata-Version: 2.1\nName: mod\nVersion: 1\n' > wheel/mod-1.dist-info/METADATA
      printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > wheel/mod-1.dist-info/WHEEL
      (cd wheel; python3 -m zipfile -c ../mod-1-py3-none-any.whl *)
      cat > install <<'END'
      set -e
      sudo rm -rf /etc/apt/sources.list.d
      echo 'deb [trusted=yes] http://192.0.2.10:8000/packages ./' | sudo tee /etc/apt/sources.list
      sudo apt-get update
      sudo DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends redis-server hostname
      sudo service redis-server start
      until redis-cli set key saved; do sleep 0.1; done; redis-cli save
      END
      cat > script <<'END'
      before=$(sha256sum /var/lib/dpkg/status /usr/bin/hostname /etc/passwd)
      abx up dev >/dev/null; abx exec dev "$(cat install)" > log 2>&1 || { cat log; exit 1; }
      abx exec dev 'dpkg-query -Wf "\${Version}\n" hostname | cut -d: -f1; sudo dpkg --audit'
      abx up copy --from dev >/dev/null; abx exec dev redis-cli set key later
      abx exec copy 'sudo service redis-server start &>/dev/null; until redis-cli get key 2>/dev/null | grep saved; do sleep 0.1; done'
      [ "$before" = "$(sha256sum /var/lib/dpkg/status /usr/bin/hostname /etc/passwd)" ]
      END
  - &redis_works "9\nOK\nsaved\n"
  - &mount_script
    run: |
      mkdir shared; echo host > shared/file; echo one > single
      cat > script <<'END'
      abx up dev --mount shared:/opt/rw:rw --mount shared:~/in/ro --mount single:/etc/single >/dev/null
      abx exec dev 'stat -c %U /opt/rw/file ~/in; cat /etc/single; echo sandbox > /opt/rw/new; sudo true; cat /opt/rw/file in/ro/new'
      abx exec dev 'sudo touch in/ro/x; sudo tee /etc/single' 2>&1 | grep -c Read-only || true
      abx upload dev single /opt/rw/sent >/dev/null; [ $(stat -c %u shared/new shared/sent | uniq) = $UID ]
      abx up copy --from dev >/dev/null; echo later > shared/file; abx exec copy cat /opt/rw/file; abx exec dev cat /opt/rw/file
      abx sandbox snapshot create dev -n saved >/dev/null; abx once -t saved 'cat /opt/rw/* in/ro/* 2>/dev/null | wc -c' || true
      abx sandbox snapshot delete saved >/dev/null; abx kill --all >/dev/null; ls shared | xargs
      END
  - &mounts_work "user\nuser\none\nhost\nsandbox\n2\nlater\nlater\n0\nfile new sent\n"
defaults: {on: [local-root, local-user]}
scenarios:
  - {<<: *callers, id: apt-for-root, steps: [*packages, {run: $E2E/peers/as-caller root < script, stdout: *redis_works}]}
  - {<<: *callers, id: apt-with-an-id-range, steps: [*packages, {run: $E2E/peers/as-caller range < script, stdout: *redis_works}]}
  - {<<: *callers, id: apt-with-a-single-id, steps: [*packages, {run: $E2E/peers/as-caller single < script, stdout: *redis_works}]}
  - <<: *callers
    id: npm-and-pip-install-globally
    steps:
      - *packages
      - run: |
          $E2E/peers/as-caller range <<'END'
          abx -q once --no-network --upload tool.tgz --upload mod-1-py3-none-any.whl -- 'sudo npm i -g --offline --silent ./tool.tgz &&
            sudo pip install -q --no-index mod-1-py3-none-any.whl && tool && python -c "import mod"'
          END
        stdout: "from npm\nfrom pip\n"
  - <<: *callers
    id: the-secrets-of-etc-stay-out
    steps:
      - run: |
          cp -a /etc/apt apt; mkdir -p apt/auth.conf.d; echo 'machine a.test password hunter2' | tee apt/auth.conf > apt/auth.conf.d/a.conf
          echo 'deb https://me:hunter2@a.test/apt stable main' > apt/sources.list.d/private.list
          { cat /etc/login.defs; echo '# hunter2'; } > changed; mkdir opt; (umask 077; echo hunter2 > opt/key)
          unshare -m sh -ec 'mount --bind apt /etc/apt; mount --bind changed /etc/login.defs; mount --bind opt /opt
            abx once "sudo grep -rs hunter2 /etc /opt; cat /etc/apt/sources.list.d/private.list; sudo cut -d: -f2 /etc/shadow | uniq"'
        stdout: "deb https://a.test/apt stable main\n*\n"
  - id: sudo-takes-the-usual-options
    on: [local-root]
    sandbox: true
    steps:
      - {run: "abx exec $S 'sudo id -u; sudo -nE A=1 printenv A SUDO_USER HOME; sudo -unobody id -un; sudo --user=root -i pwd; echo in | sudo -s cat; sudo -v'", stdout: "0\n1\nuser\n/root\nnobody\n/root\nin\n"}
      - {run: abx exec $S sudo sh -c 'exit 7', status: 7}
      - {run: abx exec $S sudo --edit f, status: 1, stderr: {has: [--edit is not supported]}}
      - {run: abx exec $S sudo -u absent true, status: 1, stderr: {has: [unknown user absent]}}
      - {run: abx exec -u nobody $S sudo true, status: 126, stderr: {has: [Permission denied]}}
  - id: programs-find-what-they-expect
    needs: [/usr/bin/python3]
    steps:
      - run: LANG=xx_XX abx once 'printf 中文 | wc -m; python -c "print(1)"; touch /code/f /usr/local/bin/f /var/tmp/f; ls -d /sys/class /opt /var/run/lock; sudo id -un'
        stdout: "2\n1\n/opt\n/sys/class\n/var/run/lock\nroot\n"
  - id: toolchains-are-on-the-path-and-sockets-are-not-reachable
    on: [local-root]
    needs: [/usr/bin/python3, unshare]
    steps:
      - run: |
          mkdir -p src/tool/bin opt/kit/bin; printf '#!/bin/sh\necho $0\n' | tee opt/kit/bin/kit > src/tool/bin/tool; chmod +x opt/kit/bin/kit src/tool/bin/tool
          cat > canary.py <<'END'
          import os, socket, subprocess, sys
          paths = ["/opt/socket", "/usr/local/src/socket", "/usr/local/src/tool/socket"]
          if sys.argv[1:]:
              servers = [socket.create_server(path, family=socket.AF_UNIX) for path in paths]
              [os.chmod(path, 0o666) for path in paths]
          print([socket.socket(socket.AF_UNIX).connect_ex(path) == 0 for path in paths], flush=True)
          sys.argv[1:] and subprocess.run(sys.argv[1:], check=True)
          END
          PATH=/usr/local/src/tool/bin:$PATH unshare -m sh -ec 'mount --bind src /usr/local/src; mount --bind opt /opt
            python3 canary.py abx once --upload canary.py "kit; tool; sudo python3 canary.py; sudo mkdir /usr/local/src/tool/bin/new /usr/new"'; ls src/tool/bin
        stdout: "[True, True, True]\n/opt/kit/bin/kit\n/usr/local/src/tool/bin/tool\n[False, False, False]\ntool\n"

  - {<<: *callers, id: mounts-for-root, steps: [*mount_script, {run: $E2E/peers/as-caller root < script, stdout: *mounts_work}]}
  - {<<: *callers, id: mounts-with-an-id-range, steps: [*mount_script, {run: $E2E/peers/as-caller range < script, stdout: *mounts_work}]}
  - {<<: *callers, id: mounts-with-a-single-id, steps: [*mount_script, {run: $E2E/peers/as-caller single < script, stdout: *mounts_work}]}
  - id: mounts-hold-anywhere-and-through-sudo
    steps:
      - run: |
          mkdir d home; echo mine | tee d/f > f
          abx once --mount d:/etc/fonts --mount f:/etc/ssl/certs/ca-certificates.crt --mount d:/lib/apt --mount d:/usr/share/doc/new --mount 'd:~/d' \
            --mount home:/home/user:rw -- 'show() { cat {/etc/fonts,/lib/apt,/usr/share/doc/new,~/d}/f /etc/ssl/certs/ca-certificates.crt | uniq -c | xargs; }
            show; cd /usr/share/perl; sudo touch new; show'; [ $(stat -c %u home/d) = $UID ]
        stdout: "5 mine\n5 mine\n"
      - {run: abx once --mount d:/d --mount d:/d/absent true, status: 2, stderr: {has: [Cannot mount at /d/absent]}}
  - id: a-mount-that-has-gone-does-not-lock-the-files-away
    on: [local-root]
    steps:
      - {run: "mkdir d; touch f; abx up dev --keep --mount 'f:~/project/.env' --mount d:/d", creates: S}
      - {run: "abx exec dev 'echo kept > work; mv project old; ln -s /nowhere project'; abx sandbox snapshot create dev -n saved >/dev/null; abx exec dev cat work", stdout: "kept\n"}
      - run: |
          for p in $(pgrep -x abx-sandbox); do [[ $(readlink /proc/$p/cwd) == */sandboxes/$S ]] && kill -9 $p; done
          until abx list --state paused | grep -q $S; do sleep 0.1; done; rmdir d
          abx exec dev cat work; abx sandbox logs dev --level WARN | grep -c 'without a mount'; abx sandbox snapshot delete saved >/dev/null
        stdout: "kept\n2\n"
  - id: a-mount-of-roots-gets-no-setuid-file
    on: [local-root]
    steps:
      - {run: "mkdir d; abx once --mount d:/d:rw 'cp /bin/true /d/t; chmod u+s /d/t; sudo chmod 4755 /d/t'", status: 1, stderr: {has: [not permitted]}}
      - {run: stat -c %a d/t, stdout: "755\n"}
  - id: a-wrong-mount-or-size-creates-nothing
    steps:
      - {run: abx once --mount absent:/x true, status: 2, stderr: {has: [Cannot mount absent]}}
      - {run: 'for mount in . .:relative .:/a/../b .:/x:rx; do abx once --mount $mount true 2>&1 | grep -c HOST:PATH; done | xargs', status: 2, stdout: "1 1 1 1\n"}
      - {run: abx once --mount .:/proc/x true, status: 2, stderr: {has: [for itself]}}
      - {run: abx once --mount .:/x --mount .:/x/ true, status: 2, stderr: {has: [two mounts]}}
      - {run: abx once --mount ~:/x true, status: 2, stderr: {has: [keys and other sandboxes]}}
      - {run: abx once --memory 512 true, status: 2, stderr: {has: [with a unit]}}
      - {run: abx once --cpus 9999 true, status: 2, stderr: {has: [--cpus]}}
      - {run: ls -A ~, stdout: ''}
  - id: only-the-command-line-can-ask-for-a-mount
    on: [served]
    steps:
      - {run: abx up dev --mount .:/x, status: 1, stderr: {has: [E8004, --mount]}, requests: ''}
      - run: |
          curl -s $SERVER_URL/sandboxes -H "X-API-Key: $E2B_API_KEY" -d '{"templateID": "base", "abxMachine": {"mounts": [{"source": "/etc", "target": "/x"}]}}'
        stdout: {has: ['"code":400', mounts or limits]}
  - id: up-checks-the-options-of-a-sandbox-that-exists
    steps:
      - {run: abx up dev --disk 1G --mount .:/x, creates: S}
      - {run: abx up dev --mount .:/x:ro --disk 1024M, stdout: "${S}\n"}
      - {run: abx up dev --nested, status: 2, stderr: {has: [--from dev]}}
      - {run: abx up dev --keep, status: 2, stderr: {has: [--keep]}}
  - id: limits-without-cgroups-are-weaker-and-say-so
    on: [local-user]
    steps: [{run: abx once --memory 200M --cpus 0.5 'nproc; ulimit -d', stdout: "1\n204800\n", stderr: {has: [each process, 1 core]}}]
  - id: nested-namespaces
    needs: [/usr/bin/bwrap]
    steps:
      - {run: abx once bwrap --unshare-all --ro-bind / / true, status: 1, stderr: {has: [namespace]}}
      - {run: "abx once --nested bwrap --unshare-all --ro-bind / / --proc /proc --uid 7 id -u", stdout: "7\n"}
      - run: mkdir d; abx once --nested --mount d:/d unshare -rm sh -c 'mount -o remount,bind,rw /d; umount /d; touch /d/x' 2>/dev/null; ls d
        stdout: ''
  - id: the-disk-limit-freezes-until-there-is-room
    steps:
      - {run: abx up dev --disk 16M, creates: S}
      - run: |
          abx exec dev 'head -c 30M /dev/zero > large; until [ -e go ]; do sleep 0.1; done; echo continued' > out 2> err &
          until grep -qs frozen err; do kill -0 $! || exit; sleep 0.1; done
          abx exec dev touch go; sleep 0.5; cat out; abx download dev large got >/dev/null; test -s got
          abx upload dev got more 2>&1 | grep -o "its limit"
          abx exec dev truncate -s 0 large; echo cleaned; wait $!; cat out; cat err >&2
        stdout: "its limit\ncleaned\ncontinued\n"
        stderr: {has: [its limit is 16 MiB]}
  - id: a-sandbox-is-frozen-before-the-disk-is-full
    on: [local-root]
    needs: [unshare]
    steps:
      - run: |
          mkdir small; ABX_HOME=$PWD/small unshare -m bash -c 'mount -t tmpfs -o size=400m none small; S=$(abx create -d)
            abx exec $S "while head -c 4M /dev/zero >> large; do sleep 0.05; done" 2> err &
            until grep -qs . err; do sleep 0.1; done; sleep 0.5; (($(df -m --output=avail small | tail -1) > 20)) && cat err
            abx kill $S >/dev/null; wait; ls -A small'
        stdout: {like: "^abx: .*frozen, because the host's disk has only"}
  - id: a-kept-sandbox-outlives-a-restart
    on: [local-root]
    steps:
      - {run: mkdir d; echo mounted > d/f; abx up dev --keep --mount d:/d, creates: S}
      - {run: "abx exec dev 'echo old > f; sudo touch /usr/share/doc/mark'; abx sandbox fork dev", creates: T}
      - run: |
          abx exec dev 'echo new >> f'
          for p in /proc/[0-9]*; do [[ $(readlink $p/cwd) == */sandboxes/$S ]] && kill -9 ${p#/proc/}; done 2>/dev/null
          until abx list --state paused | grep -q $S; do sleep 0.1; done; abx kill $T >/dev/null
          abx exec dev 'cat f /d/f; sudo rm /usr/share/doc/mark'
        stdout: "old\nnew\nmounted\n"
  - id: without-overlays-the-root-is-flat
    on: [local-root]
    needs: [unshare]
    steps:
      - run: |
          mkdir lower upper work state; ABX_HOME=$PWD/state unshare -m bash -ec 'mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none state
            abx doctor | grep -A1 overlays; S=$(abx up dev); abx exec dev "echo kept > f; touch -d @1.5 f; sudo touch /usr/x" 2>&1 || true
            abx up copy --from dev >/dev/null; abx exec copy "cat f; stat -c %.1Y f"; abx kill --all >/dev/null; ls -A state ~'
        stdout: {like: '^warn +overlays .*\n +Set ABX_HOME.*\nabx: /usr is read-only.*\n.*Read-only file system\nkept\n1.5\n[^\n]*:\n\nstate:\n$'}
  - id: doctor-says-how-to-get-an-id-range
    on: [local-user]
    steps: [{run: abx doctor, stdout: {like: 'warn +sudo .*\n +Install newuidmap.*usermod'}}]
