# `upload` and `download`.
shared:
  - &own_account [local-root, local-user, docker, alibaba]
  - &over_a_network [served, alibaba]
  - &awkward_tree
    run: |
      mkdir -p tree/{empty,deep/er,'a dir'}; cd tree
      for name in plain -rf "it's \"so\"" '$(touch pwned)' $'new\nline' $'bad\xff' 中文 .hidden ..dots "$(printf 'x%.0s' {1..200})" deep/er/f; do
        printf '%s' "$name" > "./$name"
      done
      : > nothing; printf '#!/bin/sh\n' > run; chmod 755 run; ln -s deep/er link; ln -s '/absent target' dangling
  - &same_tree
    run: |
      describe() { (cd "$1"; find . -mindepth 1 -printf '%p %y %l\0' | sort -z; find . -type f -perm -u+x); }
      diff -a <(describe tree) <(describe back) && diff -r --no-dereference tree back
  - &no_tar [{request: command -v tar, do: {reply: {status: 200, headers: {content-type: application/connect+json}, body: "\0\0\0\0\x1d{\"event\":{\"start\":{\"pid\":1}}}\0\0\0\0\x21{\"event\":{\"end\":{\"exited\":true}}}"}}}]
defaults: {on: [local-root, local-user, docker, alibaba, cloud], sandbox: true}
scenarios:
  - id: upload-download-binary-roundtrip
    steps:
      - {run: head -c 300000 /dev/urandom > data; abx upload $S data '/tmp/new/a b&c=#%41.bin', stdout: "Uploaded data -> /tmp/new/a b&c=#%41.bin\n"}
      - {run: abx sandbox download $S '/tmp/new/a b&c=#%41.bin' made/back && cmp data made/back}
      - {run: ': > empty; abx upload $S empty /tmp && abx download $S /tmp/empty dir/ && test -f dir/empty', stdout: "Uploaded empty -> /tmp/empty\nDownloaded /tmp/empty -> dir/empty\n"}
      - {run: echo piped | abx upload $S - piped >/dev/null && abx download $S piped /dev/stdout | cat && abx download $S piped - | cat, stdout: "piped\npiped\n", stderr: {has: [Downloaded]}}
  - id: a-dash-is-the-stream-as-it-stands
    steps:
      - {run: "printf 'head\\nbody\\n' > both; { read -r line; abx upload $S - f; } < both; { echo before; abx download $S f - 2>/dev/null; echo after; } > out; cat out", stdout: {like: 'f\nbefore\nbody\nafter\n$'}}
      - {run: abx exec $S chmod 600 f; echo new | abx upload $S - f; abx exec $S stat -c %a f, stdout: {like: '\n600\n$'}}
      - {run: abx exec $S 'head -c 10 | wc -c' < /dev/urandom, stdout: "10\n"}
  - id: upload-json
    steps:
      - {run: touch f; abx --json upload $S f /tmp/f, json: {status: success, message: Uploaded f -> /tmp/f}}
      - {run: abx upload $S f /tmp/f -q, stdout: "Uploaded f -> /tmp/f\n"}
      - {run: CI=true abx upload $S f /tmp/f, json: {status: success, ...: }}
  - id: download-json
    steps: [{run: abx --json download $S /etc/passwd ., json: {status: success, message: Downloaded /etc/passwd -> ./passwd}}]
  - id: download-missing-remote
    steps: [{run: abx download $S /absent got, status: 4, stderr: {has: [E4001]}}, {run: ls -A, stdout: ''}]
  - id: upload-directory
    on: [local-root, local-user, docker, podman, alibaba, cloud]
    steps:
      - *awkward_tree
      - {run: abx upload $S tree/ /tmp/app/data/, stdout: "Uploaded 15 files from tree/ -> /tmp/app/data/\n"}
      - {run: abx download $S /tmp/app/data back, stdout: "Downloaded 15 files from /tmp/app/data -> back\n"}
      - *same_tree
      - {run: abx exec $S 'ls -A; ls -A /tmp/app', stdout: {lacks: [pwned, .abx]}}
  - id: directories-merge
    steps:
      - {run: 'mkdir -p d/sub; echo old > d/sub/f; echo kept > d/other; abx upload $S d work; abx download $S work back'}
      - {run: 'rm d/other; echo new > d/sub/f; echo mine > back/mine; abx upload $S d "~/work"; abx download $S work back'}
      - {run: 'cat back/{sub/f,other,mine}; ls -A back', stdout: "new\nkept\nmine\nmine\nother\nsub\n"}
      - {run: chmod 600 back/sub/f; abx download $S work back >/dev/null; stat -c %a back/sub/f, stdout: "600\n"}
      - {run: mkdir d/other; echo newer > d/sub/f; abx upload $S d work, status: 1, stderr: {has: [work/other is a file]}}
      - {run: abx exec $S cat work/sub/f, stdout: "new\n"}
      - {run: abx upload $S d work/other, status: 1, stderr: {has: [E4000]}}
  - id: places-that-belong-to-root
    on: *own_account
    steps:
      - {run: mkdir -m 700 d; echo x > d/run; chmod 755 d/run; abx exec -u root $S 'mkdir /app; mkdir -m 700 /closed'}
      - {run: abx upload $S d /app && abx upload $S d/run /closed/run && abx upload $S d private && abx download $S /closed back}
      - {run: abx exec -u root $S chmod 755 /closed; abx exec $S stat -c '%a %U' /app/run /closed/run /home/user/private; stat -c %a back; cat back/run, stdout: "755 user\n755 user\n700 user\n700\nx\n"}
      - {run: head -c 8000000 /dev/zero > large; abx upload $S large /sys/run, status: 1, stderr: {has: [/sys/run], lacks: [.abx]}}
      - {run: abx download $S private d/run, status: 1, stderr: {has: [one side is a directory]}}
  - id: file-by-file-where-there-is-no-tar
    on: [alibaba]
    steps:
      - *awkward_tree
      - {run: abx upload $S tree there, faults: *no_tar, requests: {lacks: [2Farchive]}}
      - {run: abx download $S there back, faults: *no_tar, requests: {lacks: [tar -c]}}
      - *same_tree
      - {run: abx exec $S ls -A /tmp, stdout: ''}
  - id: five-thousand-files-in-a-few-requests
    on: *over_a_network
    steps:
      - {run: 'for d in {1..50}; do mkdir -p tree/$d; for f in {1..100}; do echo $d $f > tree/$d/$f; done; done'}
      # Where requests have a size limit, the archive goes in four parts, which are then joined.
      - {run: abx upload $S tree there, stdout: {has: [5000 files]}, requests: {like: '^(.*\n){1,16}$'}}
      - {run: abx download $S there back, stdout: {has: [5000 files]}, requests: {like: '^(.*\n){1,10}$'}}
      - *same_tree
  - id: a-large-file-takes-little-memory
    on: [local-user]
    needs: [/usr/bin/time]
    steps:
      - {run: 'truncate -s 1G large; peak() { /usr/bin/time -f %M -a -o peak "$@"; }; touch empty; peak abx upload $S empty empty && peak abx upload $S large large && peak abx download $S large back'}
      # The first line, for an empty file, is what the program itself takes.
      - {run: "cmp large back && awk 'NR == 1 { base = $1 } $1 > base + 12000' peak", stdout: ''}

  - id: slow-is-fine-but-a-stall-is-not
    on: *over_a_network
    env: {ABX_HTTP_TIMEOUT: '2'}
    steps:
      - {run: head -c 40960 /dev/urandom > data; abx upload $S data data}
      - {run: abx download $S data back && cmp data back, faults: [{request: 'GET /files\?', do: {trickle: 120}}]}
      - {run: 'for n in 1 2 3 4 5; do echo $n; sleep 1; done | abx upload $S /dev/stdin slow'}
      - {run: abx download $S data back, faults: [{request: 'GET /files\?', do: {silence_after_bytes: 100}}], status: 1, stderr: {has: [E4000, ABX_HTTP_TIMEOUT]}}
      - {run: abx upload $S data data, faults: [{request: 'POST /files\?', do: stall}], status: 1, stderr: {has: [E4000, ABX_HTTP_TIMEOUT]}}
  - id: a-broken-transfer-replaces-nothing
    on: *over_a_network
    steps:
      - {run: 'mkdir d back; seq 100000 > d/f; abx upload $S d d; echo good > back/f'}
      - {run: abx download $S d/f back/f, faults: [{request: 'GET /files\?', do: {cut_after_bytes: 100}}], status: 1, stderr: {has: [E5003]}}
      - {run: abx download $S d back, faults: [{request: tar -cf, do: {cut_after: 3}}], status: 1, stderr: {like: '^\[E'}}
      - {run: timeout -s INT 2 abx download $S d/f back/f, faults: [{request: 'GET /files\?', do: {silence_after_bytes: 100}}], status: 124, stderr: {has: [Interrupted]}}
      - {run: abx download $S d/f back/f, faults: [{request: 'GET /files\?', do: {reply: {status: 200, body: <html>}}}], status: 1, stderr: {has: [6 bytes arrived]}}
      - {run: mkfifo unread; timeout -k 10 3 abx download $S d/f unread, status: 124, stderr: {has: [Interrupted]}}
      - {run: ls -A back; cat back/f, stdout: "f\ngood\n"}
      - {run: abx upload $S back/f d/f, faults: [{request: 'POST /files\?', served: true, do: reset}], status: 1, stderr: {has: [E5003]}}
      - {run: abx exec $S 'ls -A d; wc -l < d/f', stdout: "f\n100000\n"}
  - id: an-interrupted-upload-replaces-nothing
    on: *own_account
    steps:
      - {run: abx exec $S 'echo good > f'}
      - {run: '{ head -c 600000 /dev/zero; sleep 4; } | timeout 2 abx upload $S /dev/stdin f', status: 124, stderr: {has: [Interrupted]}}
      - {run: abx exec $S 'ls -A; cat f', stdout: "f\ngood\n"}
  - id: a-transfer-keeps-the-sandbox-alive
    on: [local-user]
    steps: [{run: 'abx sandbox timeout $S 4; { sleep 5; echo late; } | abx upload $S - f; abx exec $S cat f', stdout: {has: ["late\n"]}}]
  - id: links-from-a-sandbox-lead-nowhere
    on: *own_account
    steps:
      - {run: 'mkdir outside; echo mine > outside/f; abx exec $S "mkdir d; ln -s $PWD/outside d/sub; ln -s $PWD/outside/f d/f"; abx download $S d back'}
      - {run: abx exec $S 'rm d/*; mkdir d/sub; echo theirs | tee d/sub/f > d/f'; abx download $S d back, status: 1, stderr: {has: [back/sub]}}
      - {run: abx download $S d/f back/f >/dev/null; cat outside/f back/f, stdout: "mine\ntheirs\n"}
  - id: progress-on-a-terminal-only
    on: [alibaba]
    steps:
      - {run: mkdir d; head -c 9000 /dev/zero > d/current-file; abx upload $S d d}
      - {run: abx upload $S d d, faults: &slow [{request: tar -x, times: 1, do: {reply: {status: 429, headers: {retry-after: '1'}}}}], terminal: [], stdout: {has: [Uploading..., KiB, /s, current-file]}}
      - {run: abx download $S d/current-file ., faults: [{request: '/files\?', do: {trickle: 100}}], terminal: [], stdout: {has: [Downloading d/current-file...]}}
      - {run: abx -q upload $S d d, faults: *slow, terminal: [], stdout: "Uploaded 1 files from d -> d\r\n"}
