# The promises of docs/concepts/isolation.md, by the names in its table. Whatever a sandbox is asked to
# reach here, the scenario has set up itself. Root is reached through sudo, as code in a sandbox reaches it.
defaults: {on: [local-root, local-user], sandbox: true}
scenarios:
  - id: files
    sandbox: false
    steps:
      - {run: 'mkdir -p ~/.abx; echo hunter2 | tee ~/secret > ~/.abx/note; CALLER_SECRET=hunter2 abx create -d 7< ~/secret', creates: S}
      - {run: abx create -d, creates: T}
      - {run: abx exec $T 'echo hunter2 > /tmp/theirs'; abx exec $S 'ls -A /home /home/user /tmp; whoami; hostname', stdout: "/home:\nuser\n\n/home/user:\n\n/tmp:\nuser\nsandbox\n"}
      - run: abx exec $S sudo sh -c "env; cat /proc/*/environ $HOME/secret $HOME/.abx/note /proc/*/fd/7 /proc/1/root/$HOME/secret /tmp/theirs; ls /etc /etc/ssh /etc/ssl/private; true" 2>/dev/null
        stdout: {has: [passwd], lacks: [hunter2, ssh_host, .key, machine-id]}
      - {run: abx exec $S sudo sh -c 'cat /proc/keys /proc/cmdline; ls /proc/self/fd | xargs', stdout: "0 1 2 3\n"}
      - {run: rm ~/.abx/note}
  - id: host-files-stay-as-they-are
    steps:
      - run: |
          before=$(stat -c '%a %Y %Z' /usr/bin/{env,yes} /etc/alternatives; ls /usr)
          abx exec $S sudo sh -c 'mount -o remount,bind,rw /usr; umount /usr; chmod 777 /usr/bin/env; echo x >> /usr/bin/yes' 2>&1 | wc -l
          abx exec $S sudo sh -c 'rm /usr/bin/yes && touch /usr/x /etc/alternatives/x && mkdir /app && ls /usr/x'
          [ "$before" = "$(stat -c '%a %Y %Z' /usr/bin/{env,yes} /etc/alternatives; ls /usr)" ] && abx once test -e /usr/bin/yes -a ! -e /usr/x
        stdout: {like: '^[4-9]\n/usr/x\n$'}
  - id: the-file-api-stays-inside
    steps:
      - {run: 'echo mine > ~/secret; abx exec $S "ln -s $HOME out; ln -s ../../../../../../../../..$HOME up; ln -s /proc/1/root$HOME first"'}
      - {run: 'for path in ~/secret {out,up,first}/secret ../../..$HOME/secret; do abx download $S $path - 2>/dev/null; echo $?; done | xargs', stdout: "4 4 4 4 4\n"}
      - {run: 'echo theirs > f; for path in {out,up,first}/secret ~/secret; do abx upload $S f $path; done &>/dev/null; cat ~/secret; ls ~', stdout: "mine\nsecret\n"}
  - id: processes
    steps:
      - run: |
          sleep 100 & trap 'kill $!' EXIT
          abx exec $S sudo bash -c "cat /proc/[0-9]*/comm; kill -0 $! 2>/dev/null || echo unseen; kill -9 1 2>/dev/null; head -c1 /proc/1/mem 2>&1 | grep -o denied"; kill -0 $!
        stdout: "abx-guest\nbash\nunseen\ndenied\n"
      - run: for kind in user mnt pid net ipc uts cgroup; do [ $(readlink /proc/self/ns/$kind) != $(abx exec $S readlink /proc/self/ns/$kind) ] || echo shared $kind; done
        stdout: ''
  - id: sockets
    needs: [/usr/bin/python3]
    steps:
      - run: |
          cat > sockets.py <<'END'
          import socket, subprocess, sys
          def reach(port, path):
              for family, address in (socket.AF_INET, ("127.0.0.1", int(port))), (socket.AF_UNIX, path), (socket.AF_UNIX, "\0" + path):
                  print(socket.socket(family).connect_ex(address) == 0, end=" ", flush=True)
          if len(sys.argv) > 3:
              servers = [socket.create_server(("127.0.0.1", 0))] + [socket.create_server(name + sys.argv[1], family=socket.AF_UNIX) for name in ("", "\0")]
              words = [str(servers[0].getsockname()[1]), sys.argv[1]]
              reach(*words); subprocess.run(sys.argv[2:] + words)
          else:
              reach(*sys.argv[1:])
          END
          abx upload $S sockets.py /tmp/ >/dev/null; python3 sockets.py $PWD/socket abx exec $S sudo python3 /tmp/sockets.py
        stdout: 'True True True False False False '
  - id: the-terminal
    steps:
      - run: abx exec $S sudo sh -c 'echo typed > /dev/tty || echo none; [ -t 0 -o -t 1 -o -t 2 ] || ls /dev/pts' 2>/dev/null
        terminal: []
        stdout: {has: [none, ptmx], lacks: [typed]}
  - id: privileges
    needs: [/usr/bin/python3]
    steps:
      - run: for root in "-u root $S" "$S sudo"; do abx exec $root sh -c 'grep -E "^(Seccomp|CapBnd|CapEff):" /proc/self/status | xargs; awk "\$2 == 0" /proc/self/uid_map'; done | uniq
        stdout: "CapEff: 00000000000c04fb CapBnd: 00000000000c04fb Seccomp: 2\n"
      - run: abx exec $S sudo python3 < $E2E/peers/syscalls.py | xargs
        stdout: "unshare-user EPERM unshare-network EPERM clone-user EPERM clone3 ENOSYS keyctl EPERM bpf EPERM perf EPERM io_uring ENOSYS setns EPERM vsock EPERM type EPERM type-with-high-bits EPERM\n"
      - {run: abx provider info local, stdout: {has: [no privilege on the host, seccomp, 2048 processes]}}
  - id: state-is-closed-to-others
    on: [local-root]
    needs: [setpriv]
    steps:
      - {run: 'chmod 755 ~; stat -c %a ~/.abx ~/.abx/local{,/sandboxes{,/$S}} | uniq', stdout: "700\n"}
      - {run: setpriv --reuid 64003 --regid 64003 --clear-groups ls ~/.abx/local/sandboxes/$S/envd.sock, status: 2, stderr: {has: [Permission denied]}}

  - id: memory
    needs: [/usr/bin/python3]
    steps:
      - {run: abx --opt local_memory_mb=100 create -d, creates: T}
      - {run: "abx exec $T python3 -c 'print(len(b\"x\" * 300_000_000))' 2>/dev/null || echo stopped; abx exec $T python3 -c 'print(len(b\"x\" * 30_000_000))'", stdout: "stopped\n30000000\n"}
      - {run: abx exec $T 'head -c 80M /dev/zero > /dev/shm/f', status: 1, stderr: {has: [No space]}}
      - {run: "abx exec $S python3 -c 'print(len(b\"x\" * 300_000_000))'; abx info $T", stdout: {has: ['300000000', ' 100']}}
      - {run: echo ABX_LOCAL_MEMORY_MB=999999 > .env; abx --json provider info local, stdout: {has: [memory_mb], lacks: ['999999']}}
      - {run: ABX_LOCAL_MEMORY_MB=0 abx once true, status: 2, stderr: {has: [local_memory_mb]}}
  - id: commands-go-first-when-memory-runs-out
    steps:
      - run: for j in {1..4}; do for i in {1..10}; do abx exec $S 'sleep 300 >/dev/null 2>&1 &' </dev/null; done & done; wait
      - run: abx exec $S 'for p in $(pgrep -x sleep); do cat /proc/$p/oom_score_adj; done' | uniq -c | xargs
        within: 10
        stdout: "40 1000\n"
      - run: abx exec $S cat /proc/1/oom_score_adj | diff - /proc/self/oom_score_adj
  - id: the-number-of-processes
    needs: [/usr/bin/python3]
    steps:
      - {run: abx --opt local_processes=40 create -d, creates: T}
      - run: |
          abx exec $T python3 -c 'import subprocess
          started = 0
          try:
              for started in range(500): subprocess.Popen(["sleep", "100"], stdout=-3, stderr=-3)
          except BlockingIOError: print(30 < started < 40)'
          abx exec $S echo neighbour; abx exec $T echo itself
        stdout: "True\nneighbour\nitself\n"
  - id: cgroups-hold-the-whole-sandbox
    on: [local-root]
    needs: [/usr/bin/python3]
    sandbox: false
    env: {ABX_LOCAL_MEMORY_MB: '100', ABX_LOCAL_CPUS: '0.5'}
    steps:
      - run: |
          abx provider info local | grep -o '(cgroup)\|(nice)' | xargs > claimed
          echo 'import subprocess, sys; held = b"x" * 60_000_000; sys.argv[1:] and subprocess.run(sys.argv[1:], check=True)' > eat
          abx -q once --upload eat "python3 eat python3 eat && echo '(nice)' || echo '(cgroup) (cgroup) (cgroup)'" 2>/dev/null | diff - claimed
  - id: without-cgroups-the-weaker-limits-are-reported
    on: [local-user]
    steps:
      - {run: abx provider info local; abx exec $S nice, stdout: {has: [for each process, (nice), "\n10\n"]}}
      - {run: abx doctor, stdout: {like: 'warn +cgroups .*\n +For limits'}}

  - id: records-from-before-a-restart-or-an-upgrade
    sandbox: false
    steps:
      - {run: abx create -d, creates: S}
      - run: |
          abx exec $S 'echo kept > f'; abx sandbox pause $S >/dev/null; cd ~/.abx/local/sandboxes; ids=$(grep -o '"ids":{[^}]*}' $S/record.json)
          for copy in paused:true running:false; do
            cp -a $S ~/${copy%:*}; echo '{"format": 1, "id": "'${copy%:*}'", "template": "base", "startedAt": "2026-01-01T00:00:00Z", "endAt": "2099-01-01T00:00:00Z",
              "timeout": 300, "paused": '${copy#*:}', "autoPause": false, "autoResume": false, "metadata": {}, "env": {"A": "1"}, "token": "made-up", '$ids'}' > ~/${copy%:*}/record.json
            rm ~/${copy%:*}/cgroups.json; mv ~/${copy%:*} .
          done
          mkdir torn; echo '{"form' > torn/record.json
          abx exec paused 'cat f; echo $A'; abx kill paused >/dev/null; ls
        stdout: "kept\n1\n${S}\n"
  - id: the-oldest-kernel
    needs: [/usr/bin/python3]
    sandbox: false
    steps:
      - {run: python3 $E2E/peers/oldest_kernel.py abx create -d, creates: S}
      # The pause is long enough for it to let go of its code.
      - {run: abx exec $S 'sleep 2; echo awake'; abx sandbox metrics $S; abx exec $S echo alive, stdout: {has: [awake, Memory, alive]}}
  - id: a-full-disk
    on: [local-root]
    needs: [unshare]
    sandbox: false
    steps:
      - run: |
          mkdir small; HOME=$PWD/small unshare -m bash -c 'mount -t tmpfs -o size=2m none ~; S=$(abx create -d)
            abx exec $S "cat /dev/zero > large" 2>&1 | grep -o "No space"; abx create -d 2>&1 | grep -o "No space"
            abx sandbox snapshot create $S 2>&1 | grep -o "No space"; abx exec $S rm large; abx once echo fine; abx -q kill $S >/dev/null; ls -A ~'
        stdout: "No space\nNo space\nNo space\nfine\n"
  - id: stress
    needs: [/usr/bin/python3]
    sandbox: false
    steps: [{run: python3 $E2E/peers/stress.py 20 48 20, stdout: {has: [nothing is left]}}]

  - id: doctor-finds-and-mends
    sandbox: false
    steps:
      - {run: abx doctor, stdout: {like: '^ok +settings.*\nok +provider +local\nok +credentials.*\nok +endpoint.*\nok +namespaces'}}
      - {run: ABX_CONTAINER_ENGINE=absent abx --provider e2b-api doctor, status: 1, stdout: {like: 'fail +credentials.*\n +.*E2B_API_KEY(.|\n)*warn +engine'}}
      - {run: ABX_HTTP_TIMEOUT=soon abx --json doctor, status: 1, stdout: {has: ['"fail"', ABX_HTTP_TIMEOUT, '"mend"']}}
  - id: doctor-tries-the-key-and-never-shows-it
    on: [served]
    sandbox: false
    steps:
      - {run: abx doctor, stdout: {like: 'ok +endpoint'}}
      - {run: E2B_API_KEY=e2b_hunter2hunter2 abx doctor, status: 1, stdout: {like: 'fail +endpoint', lacks: [hunter2]}}
