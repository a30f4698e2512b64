# What is particular to the local provider.
shared:
  - &supervisor 'for p in /proc/[0-9]*; do [[ $(readlink $p/cwd) == */sandboxes/$S ]] && echo ${p#/proc/}; done 2>/dev/null; true'
defaults: {on: [local-root, local-user], sandbox: true}
scenarios:
  - id: once-leaves-nothing
    sandbox: false
    steps:
      - {run: env -u ABX_PROVIDER abx --provider local once -- sh -c 'echo hi; exit 7', status: 7, stdout: "hi\n"}
      - {run: abx once 'mkdir -p a/b; touch a/b/c; chmod 0 a/b a; sleep 100 >/dev/null 2>&1 &'}
      - {run: 'ls -A ~; ! grep -ls "$HOME" /proc/[0-9]*/mountinfo', stdout: ''}
  - id: root-and-user-differ-when-started-by-root
    on: [local-root]
    steps:
      - {run: abx exec $S id -u; abx exec -u root $S 'id -u; touch /tmp/r'; abx exec $S test ! -w /tmp/r, stdout: "1000\n0\n"}
      - {run: 'test $(stat -c %u ~/.abx/local/sandboxes/$S/fs/root/tmp/r) -gt 65535; stat -c %a ~/.abx/local/sandboxes/$S{,/record.json}', stdout: "700\n600\n"}
  - id: root-and-user-differ-with-newuidmap
    on: [local-root]
    needs: [newuidmap, unshare, setpriv]
    sandbox: false
    steps:
      - run: |
          { cat /etc/passwd; echo "e2e:x:64002:64002::$HOME:/bin/sh"; } > passwd; echo e2e:900000:65536 > ids; chown 64002 ~
          unshare -m sh -ec 'mount --bind passwd /etc/passwd; mount --bind ids /etc/subuid; mount --bind ids /etc/subgid
            setpriv --reuid 64002 --regid 64002 --clear-groups sh -ec "S=\$(abx create -d); abx exec \$S id -u; abx exec -u root \$S id -u; abx kill \$S >/dev/null"'
          ls -A ~
        stdout: "1000\n0\n"
  - id: a-reused-snapshot-name-moves-and-loses-nothing
    steps:
      - {run: abx exec $S 'echo old > f'; abx sandbox snapshot create $S -n ready | cut -d' ' -f3, save: FIRST}
      - {run: abx exec $S 'echo new > f'; abx sandbox snapshot create $S -n ready >/dev/null; abx once -t ready cat f; abx once -t $FIRST cat f, stdout: "new\nold\n"}
  - id: a-snapshot-is-whole-while-clients-write
    steps:
      - {run: abx exec $S 'head -c 150M /dev/zero > large; echo x > one; ln one two'}
      - run: |
          abx sandbox snapshot create $S -n busy & for n in {1..20}; do abx exec $S 'echo more >> large'; done; wait $!
      - {run: abx once -t busy 'test one -ef two && echo whole', stdout: "whole\n"}
  - id: a-pause-is-not-seen-by-a-shell
    steps:
      - run: abx connect $S
        terminal:
          - {see: '$ ', type: "sleep 77 & kill -STOP $!; sh -c 'echo wai''ting; read x; echo got $x'\r"}
          - {see: waiting, beside: 'for n in {1..6}; do abx sandbox pause $S; abx sandbox resume $S; done', type: "it\r"}
          - {see: got it, type: "echo state $(cut -d' ' -f3 /proc/$!/stat); kill -9 $! $$\r"}
        stdout: {has: [state T]}
  - id: children-are-reached-without-the-mark
    steps:
      - {run: timeout 2 abx exec $S env -i /bin/sh -c '/bin/sleep 771; true', status: 124}
      - {run: abx exec $S 'grep -lx sleep /proc/*/comm | wc -l', within: 5, stdout: "0\n"}
  - id: it-ends-by-itself
    steps:
      - {run: abx exec -b $S sleep 100 2>/dev/null; abx sandbox timeout $S 1}
      - {run: ls -A ~, within: 10, stdout: ''}
  - id: a-pause-stops-processes
    steps:
      - {run: "abx exec -b $S 'while :; do echo >> /tmp/ticks; sleep 0.02; done' 2>/dev/null; until abx exec $S test -s /tmp/ticks; do sleep 0.05; done; abx sandbox timeout $S 2; abx sandbox pause $S"}
      - {run: 'ticks() { wc -l < ~/.abx/local/sandboxes/$S/fs/root/tmp/ticks; }; before=$(ticks); sleep 2.5; test $before = $(ticks)'}
      - {run: abx exec $S echo woken, stdout: "woken\n"}
  - id: a-dead-supervisor-is-cleared-away
    on: [local-root]
    steps:
      - {run: *supervisor, save: SUPERVISOR}
      - {run: kill -9 $SUPERVISOR}
      - {run: abx list; ls -A ~, within: 10, stdout: "No sandboxes found\n"}
  - id: a-kill-that-outlasts-the-timeout-is-waited-for
    on: [local-root]
    steps:
      - {run: *supervisor, save: SUPERVISOR}
      # A stopped supervisor stands for one that has many files to delete.
      - run: |
          kill -STOP $SUPERVISOR
          (sleep 3; kill -CONT $SUPERVISOR) &
          ABX_HTTP_TIMEOUT=1 ABX_MAX_RETRIES=0 abx kill $S && test ! -e ~/.abx/local/sandboxes/$S
        stdout: {has: [has been killed]}
  - id: a-paused-sandbox-outlives-its-supervisor
    on: [local-root]
    steps:
      - {run: abx exec $S 'echo kept > f'; abx sandbox pause $S}
      - {run: *supervisor, save: SUPERVISOR}
      - {run: kill -9 $SUPERVISOR; sleep 0.3; abx exec $S cat f, stdout: "kept\n"}
  - id: a-later-format-is-left-alone
    sandbox: false
    steps:
      - {run: "mkdir -p ~/.abx/local/sandboxes/later; echo '{\"format\": 99}' > ~/.abx/local/sandboxes/later/record.json; abx list", stdout: "No sandboxes found\n"}
      - {run: abx kill later, status: 1, stderr: {has: [a later abx]}}
      - {run: rm ~/.abx/local/sandboxes/later/record.json && abx list}
  - id: a-paused-sandbox-outlives-damage-to-its-record
    sandbox: false
    steps:
      - {run: abx create -d, creates: S}
      - run: |
          abx exec $S 'echo kept > f'; abx sandbox pause $S >/dev/null; cd ~/.abx/local/sandboxes
          sed s/$S/copy/ $S/record.json > ~/whole; cp -a $S ~/copy; rm ~/copy/cgroups.json
          sed 's/}$//' ~/whole > ~/copy/record.json; mv ~/copy .; abx list --state paused
        stdout: {has: ['${S}'], lacks: [copy]}
      - {run: abx exec copy cat f, status: 1, stderr: {has: [copy/record.json is damaged, repair it]}}
      - {run: cp ~/whole ~/.abx/local/sandboxes/copy/record.json; abx exec copy cat f; abx kill copy >/dev/null, stdout: "kept\n"}
  - id: metrics-have-the-limits-as-totals
    env: {ABX_LOCAL_MEMORY_MB: '512', ABX_LOCAL_CPUS: '0.9'}
    steps: [{run: abx --json sandbox metrics $S, json: [{cpuCount: 1, memTotal: 536870912, ...: }]}]
  - id: a-long-home-and-a-closed-one
    sandbox: false
    steps:
      - {run: "export HOME=$PWD/$(printf 'h%.0s' {1..200}); mkdir $HOME; abx once echo fine", stdout: "fine\n"}
      - {run: touch file; HOME=$PWD/file abx once true, status: 1, stderr: {has: [E2000, ~/.abx]}}
  - id: forbidden-namespaces-name-the-setting
    on: [local-user]
    needs: [unshare]
    sandbox: false
    steps:
      - run: unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_user_namespaces; abx once touch unconfined'
        status: 1
        stderr: {has: [user.max_user_namespaces is 0, sysctl -w]}
      - {run: ls -A . ~, stdout: {lacks: [unconfined, .abx]}}
  - id: an-idle-sandbox-lets-go-of-its-code-and-still-answers
    on: [local-root]
    sandbox: true
    steps:
      # Both are measured again at each try: a shell that takes a second to start finds the guest idle already.
      - run: |
          after() { abx exec $S "sleep $1; grep RssFile /proc/1/status" | tr -dc 0-9; }
          busy=$(after 0.1); kept=$(after 2); ((kept < busy / 2))
        within: 60
  - id: many-at-once
    sandbox: false
    steps: [{run: 'seq 24 | xargs -P 12 -n 1 abx once echo | sort -n | xargs; ls -A ~', stdout: "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24\n"}]
  - id: logs-name-no-secret
    steps:
      - {run: abx exec -e A=hunter2 $S echo hunter2 >/dev/null; abx sandbox logs $S --loggers proc, stdout: {has: [Process started, exit status 0], lacks: [hunter2, Sandbox started]}}
