# The short cuts of `sync` and of uploads, none of which may change a result.
shared:
  # Each `sha256sum` in the sandbox notes its files in ~/hashed.
  - &spy
    run: |
      mkdir -p p/d; for name in a b d/c; do echo "first $name" > p/$name; done; sleep 0.05
      abx exec $S 'printf "#!/bin/sh\nprintf \"%%s\\\\n\" \"\$@\" >> ~/hashed\nexec /usr/bin/sha256sum \"\$@\"\n" |
        sudo tee /usr/local/bin/sha256sum >/dev/null; sudo chmod +x /usr/local/bin/sha256sum'
      abx -q sync $S p p; sleep 0.05; abx -q sync $S p p; abx exec $S 'touch hashed; : > hashed'
  - &watch |
    abx sync $S p p --watch --delete > log 2> errors & trap "kill $!; wait" EXIT
    arrives() { until [ "$(abx exec $S "$1" 2>/dev/null)" = "$2" ]; do sleep 0.05; done; }
    until [ -s log ]; do sleep 0.05; done; sleep 0.3
defaults: {on: [local-root, local-user], sandbox: true}
scenarios:
  - id: an-unchanged-file-is-not-read-again
    on: [local-root]
    steps:
      - *spy
      - {run: abx sync $S p p; abx exec $S cat hashed, stdout: "0 copied, 0 deleted, 3 unchanged\n"}
      - {run: touch p/a; abx sync $S p p; abx exec $S cat hashed, stdout: "0 copied, 0 deleted, 3 unchanged\n./a\n"}
  - id: an-edit-that-keeps-size-and-time-is-noticed
    on: [local-user, alibaba]
    env: {EDIT: 'cp -p p/a old; printf %s "$0" | dd of=p/a conv=notrunc status=none; touch -r old p/a'}
    steps:
      - {run: mkdir p; echo 1 > p/a; echo 1 > p/b; for _ in 1 2 3; do sleep 0.05; abx -q sync $S p p >/dev/null; done}
      - {run: sh -c "$EDIT" 2; sleep 0.05; abx sync $S p p; abx exec $S cat p/a, stdout: "1 copied, 0 deleted, 1 unchanged\n2\n"}
      - {run: sleep 0.05; abx -q sync $S p p >/dev/null; abx exec $S "sh -c '$EDIT' 3"; sleep 0.05}
      - {run: abx sync $S p p --pull; cat p/a, stdout: "1 copied, 0 deleted, 1 unchanged\n3\n"}
  - id: a-damaged-index-changes-no-result
    on: [local-user]
    steps:
      - {run: mkdir p; echo 1 > p/a; echo 1 > p/b; for _ in 1 2; do sleep 0.05; abx -q sync $S p p >/dev/null; done; cp ~/.abx/sync/* outdated}
      - run: |
          index=$(echo ~/.abx/sync/*); value=1
          for damage in 'head -c 99 /dev/urandom >' 'truncate -s 5' 'cp outdated' rm 'rm $index; mkdir'; do
            echo $((++value)) > p/a; sleep 0.05; eval "$damage $index"; abx sync $S p p; [ $(abx exec $S cat p/a) = $value ]
          done | uniq -c | xargs
        stdout: "5 1 copied, 0 deleted, 1 unchanged\n"
  - id: a-new-rule-in-the-sandbox-covers-files-that-the-index-knows
    on: [local-user]
    steps:
      - {run: mkdir -p p/d; echo 1 | tee p/a p/b > p/d/c; for _ in 1 2; do sleep 0.05; abx -q sync $S p p >/dev/null; done}
      - run: abx exec $S 'printf "a\nd/\n" > p/.gitignore'; abx sync $S p p --pull --delete; ls p/a p/d/c
        stdout: "1 copied, 0 deleted, 1 unchanged\np/a\np/d/c\n"
        stderr: {has: ['a, d/']}
  - id: a-save-is-sent-by-itself
    on: [local-user, alibaba]
    env: {WATCH: *watch}
    steps:
      - run: |
          mkdir -p p/d; echo 1 | tee p/a > p/d/b; eval "$WATCH"
          echo 2 > p/d/.draft; mv p/d/.draft p/d/b; arrives 'cat p/d/b' 2
          touch p/a; sleep 0.2; chmod +x p/a; arrives 'test -x p/a && echo yes' yes
          echo 3 > p/new; arrives 'cat p/new' 3; rm p/new; arrives 'ls -A p | xargs' 'a d'
          until grep -q '1 deleted' log; do sleep 0.05; done; cat log errors
        stdout: {like: '^2 copied, 0 deleted, 0 unchanged\n(1 copied, 0 deleted, 1 unchanged\n){2}1 copied, 0 deleted, 2 unchanged\n0 copied, 1 deleted, 2 unchanged\n$'}
  - id: a-save-obeys-a-rule-that-no-watcher-sees
    on: [local-user]
    needs: [git]
    env: {WATCH: *watch}
    steps:
      - run: |
          git init -q p; echo public | tee p/key > p/a; eval "$WATCH"
          echo key > p/.git/info/exclude; echo secret > p/key; sleep 0.2; echo 2 > p/a; arrives 'cat p/a' 2; abx exec $S cat p/key
        stdout: "public\n"
  - id: a-save-does-not-follow-a-link-in-the-sandbox
    on: [local-user]
    env: {WATCH: *watch}
    steps:
      - run: |
          mkdir -p p/d; echo 1 > p/d/a; eval "$WATCH"; abx exec $S 'mv p/d elsewhere; ln -s ../elsewhere p/d'
          echo 2 > p/d/a; arrives 'cat p/d/a' 2; abx exec $S 'cat elsewhere/a; ls -A p'
        stdout: "1\nd\n"
  - id: an-archive-for-a-distant-sandbox-is-compressed
    on: [served]
    steps:
      # The sandbox's `tar` notes the size of what it unpacks.
      - run: |
          mkdir p; seq 300000 > p/numbers
          echo '#!/bin/sh
          wc -c < "$2" > /tmp/size; exec /usr/bin/tar "$@"' | abx exec $S 'sudo tee /usr/local/bin/tar >/dev/null; sudo chmod +x /usr/local/bin/tar'
      - run: abx -q upload $S p p >/dev/null; abx exec $S cat p/numbers | cmp - p/numbers; (($(abx exec $S cat /tmp/size) < $(wc -c < p/numbers) / 2))
        faults: [{request: MakeDir, do: {delay: 30}}]
