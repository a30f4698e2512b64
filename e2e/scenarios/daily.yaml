# once, up, sync, job, url and forward.
defaults: {on: [local-user, docker, alibaba], sandbox: true}
shared:
  - &project
    run: |
      mkdir -p p/.git/info p/src p/build/deep p/docs; cd p; echo secret > .git/config; echo mine > .git/info/exclude
      printf '\xef\xbb\xbfbuild/\r\n*.log\r\n!kept.log\r\n.env\r\n' > .gitignore; echo '/draft' > docs/.abxignore
      touch src/a.py build/one build/deep/two x.log kept.log mine docs/draft docs/page; echo K=v > .env
scenarios:
  - id: once-takes-a-project-along
    sandbox: false
    steps:
      - *project
      - run: cd p; abx once --upload . 'pwd; find . -type f | sort | xargs'
        stdout: "/home/user/p\n./.gitignore ./docs/.abxignore ./docs/page ./kept.log ./src/a.py\n"
        stderr: "Uploading 5 file(s) from . (6 ignored)\n"
      - run: cd p; abx -q once --upload .env --upload . --upload build/deep --upload x.log:/tmp/y 'cat .env; ls build/deep /tmp/y'
        stdout: "K=v\n/tmp/y\n\nbuild/deep:\ntwo\n"
      - {run: abx -q once --upload p/docs:/tmp/d 'pwd; ls', stdout: "/tmp/d\npage\n"}
      - run: abx -q once --upload p --download report.xml --download src:got/src 'echo failed > report.xml; exit 3'; echo $?; cat report.xml; ls got/src
        stdout: "3\nfailed\na.py\n"
      - {run: abx once --upload report.xml --download copy 'cp report.xml copy'; cat copy, stdout: "failed\n"}
      - {run: abx once --download absent true, status: 4, stderr: {has: [E4001]}}
      - {run: abx --json once --download absent 'exit 9', status: 9, json: {exit_code: 9, ...: }, stderr: {has: [E4001]}}
      - {run: abx once --upload absent true, status: 2, stderr: {has: [absent]}}
      - {run: abx list, stdout: "No sandboxes found\n"}
  - id: once-variables
    sandbox: false
    steps:
      - run: |
          printf '\xef\xbb\xbfexport A="one two"\r\nB=file # note\r\nC=$HOME\r\n' > vars
          D='it'\''s' abx once --env-file vars -e B=option -e D 'echo "$A|$B|$C|$D"'
        stdout: "one two|option|$HOME|it's\n"
      - {run: abx once -e UNSET true, stderr: {has: [UNSET is not set]}}
      - {run: abx once -e hunter2 true, status: 2, stderr: {has: [KEY=VALUE], lacks: [hunter2]}}
      - {run: echo 'A="hunter2' > open; abx once --env-file open true, status: 2, stderr: {has: [line 1], lacks: [hunter2]}}
  - id: once-timeout-keep-and-tty
    sandbox: false
    steps:
      - {run: "abx once --timeout 3 --download f 'echo part | tee f; sleep 100'; echo $?; cat f", stdout: "part\n124\npart\n", stderr: {has: [stopped after 3 s]}}
      - {run: "abx --json once --keep -e A=1 'touch here' | grep -o 'sandbox_id.*' | cut -d'\"' -f3", creates: K}
      - {run: abx exec $K 'ls; echo $A'; abx -q kill $K >/dev/null, stdout: "here\n1\n"}
      - run: abx once --tty 'read -p "name? " name; stty size; echo hi $name; exit 6'
        terminal: [{see: 'name? ', type: "you\r"}]
        status: 6
        stdout: {has: [24 80, hi you]}
      - {run: abx once --tty --timeout 1 sleep 100, terminal: [], status: 124}
      - {run: abx once --tty true, status: 2, stderr: {has: [terminal]}}
      - {run: abx list, stdout: "No sandboxes found\n"}
  - id: once-holds-only-a-short-lease
    on: [served]
    sandbox: false
    steps:
      - run: mkdir d; head -c 9000 /dev/urandom > d/f; abx -q once --upload d --download f true
        faults: [{request: GET .*/files, do: {trickle: 200}}]
        requests: {has: ['"timeout":60'], lacks: ['"timeout":300']}

  - id: a-name-works-wherever-an-id-does
    sandbox: false
    steps:
      - {run: abx up dev -e A=1 --metadata team=red, creates: S}
      - {run: abx --json up dev, json: {sandboxId: '${S}', name: dev, created: false}}
      - {run: abx up dev -e A=2, stdout: "${S}\n", stderr: {has: [keeps its own]}}
      - {run: abx up dev --no-network, status: 2, stderr: {has: [other network rules]}}
      - {run: echo x > f; abx -q upload dev f f >/dev/null; abx exec dev 'cat f; echo $A'; abx info dev, stdout: {has: ["x\n1\n", '${S}', red]}}
      - {run: abx exec other true, status: 1, stderr: {has: [E2009]}}
      - {run: for name in a/b '' sbx-1 l0123456789abcdef0123; do abx up "$name" 2>/dev/null; echo $?; done | xargs, stdout: "2 2 2 2\n"}
      - {run: abx kill dev, stdout: "Sandbox ${S} has been killed\n"}
      - {run: "for _ in 1 2 3 4; do abx up race & done | sort -u", creates: R}
      - {run: abx -q list | wc -l; echo $R, stdout: {like: '^1\n\S+\n$'}}
  - id: an-id-costs-no-lookup-and-an-ambiguous-name-is-refused
    on: [served]
    steps:
      - {run: abx exec $S true, requests: {lacks: [v2/sandboxes]}}
      - {run: abx up one; abx up two, creates: BOTH}
      - run: abx kill one
        faults:
          - {request: GET /v2/sandboxes, do: {reply: {status: 200, body: [{sandboxID: a, metadata: {abx_name: one}}, {sandboxID: b, metadata: {abx_name: one}}]}}}
          - {request: GET /sandboxes/a, do: {reply: {status: 200, body: {sandboxID: a}}}}
          - {request: GET /sandboxes/b, do: {reply: {status: 200, body: {sandboxID: b}}}}
        status: 1
        stderr: {has: ['named one: a, b']}
        requests: {lacks: [DELETE]}

  - id: sync-sends-what-changed
    steps:
      - *project
      - {run: "cd p; echo one > src/a.py; ln -s src/a.py link; mkdir empty; touch $'odd\\n\\\\name' ./-rf; abx sync $S . app", stdout: "8 copied, 0 deleted, 0 unchanged\n", stderr: "Left out 5 ignored: .env, build/, docs/draft, ...\n"}
      - {run: abx sync $S p app --dry-run, stdout: "Nothing would change.\n", stderr: &left_out {like: '^(.*Left out \d ignored: .*\n)+$'}}
      - run: |
          cd p; touch -r src/a.py time; echo two > src/a.py; touch -r time src/a.py; rm time kept.log; chmod +x docs/page; ln -sf docs link
          abx exec $S 'cd app; mkdir -p build old/build gone; touch build/made old/build/made gone/f'
          abx sync $S . app --delete -n; abx sync $S . app; abx exec $S 'cat app/src/a.py; ls app/kept.log; readlink app/link; app/docs/page'
        stdout: "delete gone/\ndelete gone/f\ndelete kept.log\ncopy   docs/page\ncopy   link\ncopy   src/a.py\n3 copied, 0 deleted, 4 unchanged\ntwo\napp/kept.log\ndocs\n"
        stderr: *left_out
      - {run: abx --json sync $S p app --delete, json: {copied: 0, deleted: 2, unchanged: 7, bytes: 0}, stderr: *left_out}
      - {run: abx exec $S 'cd app; ls -d build/made old/build/made empty; test ! -e gone', stdout: "build/made\nempty\nold/build/made\n"}
      - {run: rm -r p/src; touch p/src; abx sync $S p app, status: 1, stderr: {has: [--delete]}}
      - {run: abx sync $S p app --delete; abx exec $S test -f app/src, stdout: "1 copied, 1 deleted, 6 unchanged\n", stderr: *left_out}
      - {run: abx sync $S p/src app; abx sync $S absent app --delete; abx sync $S p app/src; abx sync $S p absent --pull --delete; ls p/src, stdout: "p/src\n", stderr: {has: [not a directory, E4001]}}
  - id: sync-pulls
    steps:
      - run: |
          abx exec $S 'mkdir -p app/.git/hooks app/cache app/d; cd app; echo cache > .gitignore; echo 1 > d/a; cp d/a "b\\n"; ln -s /etc out; touch .git/hooks/x cache/y; install /dev/null run'
          abx sync $S here app --pull; cd here; find . | sort | xargs -d '\n'; test -x run; readlink out
        stdout: "5 copied, 0 deleted, 0 unchanged\n. ./.gitignore ./b\\n ./d ./d/a ./out ./run\n/etc\n"
        stderr: "Left out 1 ignored: cache/\n"
      - run: |
          mkdir here/cache here/.git; touch here/cache/mine here/.git/config here/extra; abx exec $S 'echo 2 > app/d/a'
          abx sync $S here app --pull; ls here/extra; abx sync $S here app --pull --delete; cat here/d/a; ls here/cache/mine here/.git/config
        stdout: "1 copied, 0 deleted, 4 unchanged\nhere/extra\n0 copied, 1 deleted, 5 unchanged\n2\nhere/.git/config\nhere/cache/mine\n"
        stderr: *left_out
  - id: what-protects-a-file-stays
    on: [local-user]
    steps:
      - run: |
          mkdir d; cd d; echo .env > .gitignore; echo mine > .env; abx exec $S 'mkdir e'
          for round in 1 2; do abx sync $S . e --pull --delete; done; abx exec $S 'echo other > e/.gitignore'
          for round in 1 2; do abx sync $S . e --pull --delete; done; cat .env
        stdout: {like: '^(0 copied, 0 deleted.*\n){4}mine\n$'}
        stderr: {has: [Kept your .gitignore]}
      - run: |
          mkdir empty; abx exec $S 'mkdir -p p/pkg/modules p/d; cd p; echo modules > pkg/.gitignore; touch pkg/modules/x pkg/a; mkfifo d/pipe'
          for round in 1 2; do abx -q sync $S empty p --delete; done; abx exec $S 'ls p/pkg/*/x p/d/*'
        stdout: "0 copied, 1 deleted, 0 unchanged\n0 copied, 0 deleted, 0 unchanged\np/d/pipe\np/pkg/modules/x\n"
      - run: |
          cd d; abx -q sync $S . w --watch > ../log & until [ -s ../log ]; do sleep 0.05; done; rm .gitignore; touch later
          until abx exec $S test -e w/later; do sleep 0.05; done; kill $!; wait $!; abx exec $S test ! -e w/.env
      - run: cd d; mkdir .git; echo mine > .git/config; abx -q once --download . 'mkdir .git; echo theirs | tee .git/config > made'; cat .git/config made
        stdout: "mine\ntheirs\n"
  - id: ignore-rules-agree-with-git
    on: [local-user]
    steps:
      - run: |
          git init -q r; cd r; git -c user.name=test -c user.email=test@site.test commit -q --allow-empty -m one; git worktree add -q ../w
          echo by-info >> .git/info/exclude; echo by-setting > ~/more; git config core.excludesFile '~/more'; cd ../w
          printf '{{a}}/\n*.log\n!{keep,x}.log\n*.{pem,key}\nIcon\r\r\n' > .gitignore; mkdir '{{a}}'
          touch by-info by-setting '{{a}}/f' keep.log a.pem Icon $'Icon\r'
          abx sync $S . x -n | cut -c8- | diff - <(git ls-files -co --exclude-standard); abx sync $S . x
        stdout: "3 copied, 0 deleted, 0 unchanged\n"
        stderr: *left_out
  - id: a-second-sync-of-5000-files-sends-no-data
    on: [alibaba]
    steps:
      - {run: "mkdir t; cd t; for d in {1..50}; do mkdir $d; seq 100 | split -l1 - $d/a-longer-file-name-; done; abx sync $S . t", stdout: "5000 copied, 0 deleted, 0 unchanged\n"}
      - {run: abx sync $S t t, stdout: "0 copied, 0 deleted, 5000 unchanged\n", requests: {lacks: ['/files?']}}
      - {run: abx sync $S back t --pull; diff -r t back, stdout: "5000 copied, 0 deleted, 0 unchanged\n"}
  - id: sync-watches
    steps:
      - run: |
          arrives() { until [ "$(abx exec $S "cat w/$1 2>&1")" = $2 ]; do kill -0 $! || exit; sleep 0.05; done; }
          mkdir w; echo 1 > w/f; abx sync $S w w --watch --delete > log & arrives f 1
          echo 2 > w/.f.swp; mv w/.f.swp w/f; arrives f 2
          mkdir -p w/new/deep; echo 3 > w/new/deep/g; arrives new/deep/g 3
          rm -r w/new; mkdir -p w/new/deep; echo 4 > w/new/deep/g; arrives new/deep/g 4
          echo 5 > w/new/deep/g; rm w/f; arrives new/deep/g 5; until abx exec $S test ! -e w/f; do sleep 0.05; done
          kill $!; wait $!; head -1 log
        stdout: "1 copied, 0 deleted, 0 unchanged\n"
        stderr: {like: '^(WARNING: .*Trying again.\n)*$'}
      - run: |
          abx sync $S back w --watch --pull > pulled & until [ -s pulled ]; do sleep 0.05; done; abx exec $S 'echo 6 > w/new/deep/g'
          until grep -qs 6 back/new/deep/g; do kill -0 $! || exit; sleep 0.05; done; kill $!; wait $!

  - id: a-job-keeps-its-output-and-status
    steps:
      - {run: abx job list $S, stdout: "No jobs.\n"}
      - {run: "abx job start -c /tmp -e B=b $S -- sh -c 'echo a $PWD; sleep 1; echo $B >/dev/stderr; exit 4'", save: J}
      - {run: 'abx job list $S', within: 10, stdout: {has: ['${J}', exited 4, sh -c]}}
      - {run: abx job logs $S $J, stdout: "a /tmp\nb\n"}
      - {run: abx job wait $S $J, status: 4, stdout: "Job ${J} exited with 4\n"}
      - {run: abx --json job logs $S $J, json: {output: "a /tmp\nb\n", encoding: utf-8, truncated: false, state: exited, exitCode: 4}}
      - {run: abx job logs -f $S $(abx job start $S 'echo 1; sleep 0.5; printf "\377"') | od -An -c | xargs, stdout: "1 n 377\n"}
      - {run: abx job wait $S $(abx job start $S 'kill -INT $$'), status: 130, stdout: {has: ['130']}}
      - {run: abx job logs $S 0badf00d; abx job stop $S ../x, status: 4, stderr: {has: [no job 0badf00d, no job ../x]}}
      - {run: abx job start -c /absent $S true, status: 1, stderr: {has: [does not exist]}}
  - id: a-jobs-variables-are-its-own
    sandbox: true
    steps:
      - {run: "abx job start -e HOME=/tmp -e PATH=/opt/bin --env-file <(echo 'job=a $b') $S 'echo $HOME $PATH $job'", save: J}
      - {run: abx job logs -f $S $J, stdout: "/tmp /opt/bin a $b\n"}
  - id: a-job-stops-with-all-that-it-started
    steps:
      - {run: "abx job start $S 'setsid sleep 101 & (trap \"\" TERM; exec env -i sleep 102) & echo up; wait'", save: J}
      - {run: 'abx job logs $S $J', within: 10, stdout: "up\n"}
      - {run: abx job stop $S $J; abx -q job wait $S $J >/dev/null, status: 143, stdout: "Job ${J} has stopped\n"}
      - {run: "abx exec $S '! grep -s sleep /proc/[0-9]*/comm'", within: 5}
      - {run: abx job start $S 'kill -9 $PPID', save: J}
      - {run: abx job wait $S $J, status: 125, stderr: {has: [left no status]}}
  - id: following-a-job-survives-cuts
    on: [served, alibaba]
    steps:
      - {run: "abx job start $S 'for i in {0..19}; do seq ${i}0000 ${i}9999; sleep 0.1; done'", save: J}
      - run: abx job logs -f $S $J | cmp - <(seq 0 199999)
        faults: [{request: 'Start.*wc -c', do: {cut_after: 3}, times: 4}]
        stderr: {has: [Trying again]}

  - id: two-sandboxes-each-serve-their-own-port-8000
    needs: [peers, /usr/bin/python3]
    steps:
      - {run: abx create -d, creates: T}
      - run: |
          abx exec $S 'echo first > who'; abx job start $S python3 -m http.server -b 127.0.0.1 8000
          abx upload $T $ABX_E2E_PEERS/sandbox-server/websockets websockets; abx upload $T $E2E/peers/websocket.py .
          abx job start $T python3 websocket.py 8000
        stdout: {has: [Uploaded]}
      - run: |
          abx forward $S 0:8000 > a 2>/dev/null & one=$!; abx forward $T 0:8000 > b 2>/dev/null & trap "kill $one $!; wait" EXIT
          until [ -s a -a -s b ]; do sleep 0.05; done; read a _ < a; read b _ < b; rm a b
          curl -sf --noproxy '*' --parallel "http://$a/who?[1-30]" 2>/dev/null | uniq -c | xargs; PYTHONPATH=$ABX_E2E_PEERS/sandbox-server python3 -B $E2E/peers/websocket.py ws://$b
        within: 20
        stdout: "30 first\nFORWARDED\n"
  - id: forward-carries-any-bytes-and-their-end
    needs: [/usr/bin/python3]
    steps:
      - {run: abx -q upload $S $E2E/peers/hosts.py . >/dev/null; abx job start $S python3 hosts.py digest 9000, save: J}
      - {run: 'abx job logs $S $J', within: 10, stdout: "9000\n"}
      - run: |
          head -c 3000000 /dev/urandom > data; abx --json forward $S 0:9000 > out & trap "kill $!; wait" EXIT
          until port=$(grep -o '"localPort": *[0-9]*' out); do sleep 0.05; done
          python3 -c 'import socket, sys
          link = socket.create_connection(("127.0.0.1", int(sys.argv[1]))); link.sendall(open("data", "rb").read()); link.shutdown(1)
          print(link.makefile().read().strip(), " data")' ${port##*[: ]} | sha256sum -c
          abx forward $S ${port##*[: ]}
        status: 1
        stdout: "data: OK\n"
        stderr: {has: [any free one]}
      - run: |
          abx forward $S 0:9001 > closed 2> said & trap "kill $!; wait" EXIT; until [ -s closed ]; do sleep 0.05; done; read address _ < closed
          curl -s --noproxy '*' http://$address || echo failed; until grep 9001 said | grep Nothing >&2; do sleep 0.05; done
        stdout: "failed\n"
        stderr: {has: [Nothing listens on port 9001]}
      - {run: for ports in 0 a 1:2:3 70000; do abx forward $S $ports 2>/dev/null; echo $?; done | xargs, stdout: "2 2 2 2\n"}
  - id: forward-ends-with-its-sandbox
    on: [local-user]
    steps:
      - {run: abx up dev, creates: S}
      - run: |
          abx forward dev 0:8000 > out & until [ -s out ]; do sleep 0.05; done; read address _ < out
          abx kill dev >/dev/null; curl -s --noproxy '*' $address; timeout 3 tail --pid $! -s 0.05 -f /dev/null || kill $!; wait $!
        status: 4
        stderr: {has: [E2009], lacks: [WARNING]}
  - id: forward-without-perl
    on: [served]
    needs: [/usr/bin/python3]
    sandbox: false
    steps:
      - {run: 'abx up bare -e PATH=/home/user/bin', creates: S}
      - run: |
          abx exec $S 'PATH=/usr/bin; mkdir bin; ln -s /usr/bin/cat bin; python3 -m http.server 8000 >/dev/null 2>&1 &'; abx forward $S 0:8000
        status: 1
        stderr: {has: [perl, bash]}
      - run: |
          abx exec $S '/usr/bin/ln -sf /usr/bin/{bash,dd} bin; echo plain > who'; rm -f out; abx forward $S 0:8000 > out 2>/dev/null & trap "kill $!; wait" EXIT
          until [ -s out ]; do sleep 0.05; done; read address _ < out; curl -sf --noproxy '*' http://$address/who
        within: 10
        stdout: "plain\n"
  # The relay of a start that was given up on gets no input, and must not wait for ever.
  - id: an-abandoned-relay-ends-by-itself
    on: [served]
    steps:
      - run: |
          scripts=$E2E/../src/ops/sandbox/ports
          abx exec $S -- perl -e "$(cat $scripts/relay.pl)" 8000 1 < <(sleep 3); echo $?
          abx exec $S -- bash -c "$(cat $scripts/relay.sh)" 8000 1 < <(sleep 3); echo $?
        stdout: "142\n1\n"
        stderr: {lacks: [refused]}
  - id: url-on-a-cloud
    on: [alibaba]
    steps: [{run: abx url $S 8000, stdout: {like: '^https://8000-sbx-[^./]+\.[^/]+\n$'}}]
  - id: url-under-serve
    on: [served]
    steps: [{run: abx url $S 8000, stdout: {like: '^http://8000-l\w+\.localhost:\d+\n$'}}]
  - id: url-on-this-machine
    on: [local-user]
    needs: [/usr/bin/python3]
    steps:
      - {run: abx exec $S 'echo served > who'; abx job start $S python3 -m http.server -b 127.0.0.1 8000 >/dev/null; abx url $S 8000, save: URL}
      - {run: 'curl -sf $URL/who; abx url $S 8000', within: 10, stdout: "served\n${URL}\n"}
      - run: |
          abx sandbox port-forward $S 0:8001 0:8000 > out 2>/dev/null & trap "kill $!; wait" EXIT
          until grep -qs 8000$ out; do sleep 0.05; done; while read address _; do curl -sf http://$address/who || echo closed; done < out
          abx exec $S 'pgrep -c perl; true'
        stdout: "closed\nserved\n0\n"
