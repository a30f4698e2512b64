# Transfers and `sync` on directories that are in use, and what they do after a failure or a signal.
defaults: {on: [local-user], sandbox: true}
shared:
  - &no_tar {request: command -v tar, do: {reply: {status: 200, headers: {content-type: application/connect+json}, body: "\0\0\0\0\x1d{\"event\":{\"start\":{\"pid\":1}}}\0\0\0\0\x21{\"event\":{\"end\":{\"exited\":true}}}"}}}
scenarios:
  - id: a-build-after-sync-is-never-stale
    needs: [/usr/bin/make]
    steps:
      # Each source is older than the last build, so only the time of its arrival can make it look new.
      - run: |
          mkdir there; printf 'built: source\n\t@cp source built\n' > there/Makefile
          for n in 1 2 3; do
            echo $n > there/source; touch -d 2020-01-01 there/source; abx sync $S there app >/dev/null
            abx exec -c app $S 'make -s; cat built'
          done | xargs
        stdout: "1 2 3\n"
      - run: |
          for n in 4 5 6; do
            abx exec -c app $S "rm -f built; echo $n > source; touch -d 2020-01-01 source"; abx sync $S here app --pull >/dev/null
            make -s -C here; cat here/built
          done | xargs
        stdout: "4 5 6\n"
  - id: a-directory-keeps-exact-times-and-link-targets
    steps:
      - run: |
          mkdir d; touch -d @1700000000.012345678 d/f; ln -s / d/root; ln -s ./a//b/. d/odd; ln -s "$(printf 'x//%.0s' {1..60})." d/long
          abx upload $S d d && abx download $S d back && abx sync $S d synced
      - {run: 'abx exec $S stat -c %.9Y d/f; stat -c %.9Y back/f', stdout: "1700000000.012345678\n1700000000.012345678\n"}
      - {run: 'diff -r --no-dereference d back; abx sync $S d synced -n', stdout: "Nothing would change.\n"}
  - id: busybox-tar-carries-a-directory-both-ways
    needs: [/bin/busybox]
    sandbox: false
    steps:
      - {run: 'abx up small -e PATH=/tmp/busybox', creates: S}
      - run: |
          abx exec $S '/bin/busybox mkdir /tmp/busybox; /bin/busybox --install -s /tmp/busybox'
          mkdir -p d/sub; touch -d @1700000000.5 d/sub/f; ln -s "$(printf 'x//%.0s' {1..60})." d/long
          abx upload $S d d && abx download $S d back && diff -r --no-dereference d back; stat -c %Y back/sub/f
        stdout: {like: '^Uploaded 2 .*\nDownloaded 2 .*\n1700000000\n$'}
  - id: a-download-survives-files-that-grow-and-vanish
    steps:
      - run: |
          abx exec $S 'mkdir out; echo done > out/result; head -c 5M /dev/zero > out/log'
          abx job start $S 'cd out; while :; do echo more >> log; touch tmp{1..50}; rm tmp*; done'
      - {run: 'abx -q download $S out a >/dev/null && abx -q sync $S b out --pull >/dev/null && cat a/result b/result', stdout: "done\ndone\n"}
  - id: an-upload-survives-files-that-vanish
    on: [alibaba]
    steps:
      # The first try is refused after the directory has been listed, which gives `rm` its moment.
      - run: mkdir d; touch d/{stays,goes}; abx -v upload $S d d 2> log & until grep -qs 429 log; do sleep 0.05; done; rm d/goes; wait $!; grep -c 'goes vanished' log
        faults: [{request: MakeDir, times: 1, do: {reply: {status: 429, headers: {retry-after: '2'}}}}]
        stdout: "Uploaded 1 files from d -> d\n1\n"
      - run: touch d/goes; rm log; abx -v upload $S d plain 2> log & until grep -qs 429 log; do sleep 0.05; done; rm d/goes; wait $!; abx exec $S ls plain
        faults:
          - {request: MakeDir, times: 1, do: {reply: {status: 429, headers: {retry-after: '2'}}}}
          - *no_tar
        stdout: "Uploaded 1 files from d -> plain\nstays\n"
      - run: abx exec $S touch d/other; abx download $S d back; ls back | wc -l
        faults:
          - {request: 'GET /files\?', times: 1, do: {status: 404}}
          - *no_tar
        stdout: "Downloaded 1 files from d -> back\n1\n"
        stderr: {has: [vanished]}
  - id: what-only-root-can-reach-travels-with-its-directory
    on: [local-root]
    steps:
      - {run: "abx exec $S 'mkdir d; echo 1 > d/a'; abx exec -u root $S 'umask 077; cd /home/user/d; mkdir closed; echo 2 | tee b > closed/c'"}
      - {run: abx download $S d back; cat back/a back/b back/closed/c, stdout: "Downloaded 3 files from d -> back\n1\n2\n2\n"}
      - {run: abx sync $S pulled d --pull; abx sync $S pulled d --pull, stdout: "3 copied, 0 deleted, 0 unchanged\n0 copied, 0 deleted, 3 unchanged\n"}
      - run: mkdir back/closed/new; echo 3 > back/closed/c; abx upload $S back d >/dev/null; abx exec -u root -c /home/user/d $S 'cat closed/c; stat -c %U closed/new; ls -A'
        stdout: "3\nuser\na\nb\nclosed\n"
  - id: what-cannot-be-read-is-named-and-the-rest-is-copied
    steps:
      - {run: 'mkdir -p d/closed; touch d/{open,secret,closed/f}; abx sync $S d synced; echo new | tee d/open > d/secret; chmod 0 d/secret d/closed'}
      - {run: abx upload $S d d, status: 1, stdout: '', stderr: &named {has: [E4000, 'secret: Permission denied', 'closed: Permission denied']}}
      - {run: abx sync $S d synced --delete, status: 1, stderr: *named}
      - {run: abx -q once --upload d cat open, status: 1, stdout: "new\n", stderr: *named}
      - {run: abx exec $S 'cat d/open synced/open; ls synced/closed'; chmod 700 d/closed, stdout: "new\nnew\nf\n"}
      - {run: chmod 500 d/closed; abx exec $S 'echo newer > synced/open'; abx download $S synced d; chmod 700 d/closed; cat d/open, stdout: "newer\n", stderr: {has: ['closed/f: Permission denied']}}
  - id: a-directory-that-sync-cannot-replace-blocks-nothing-else
    steps:
      - {run: "mkdir -p d/x; echo cache > d/.gitignore; touch d/x/old d/other; abx sync $S d d; abx exec $S mkdir d/x/cache; rm -r d/x; touch d/x; echo 2 > d/other"}
      - {run: abx sync $S d d --delete, status: 1, stderr: {has: ['x: it is a directory', ignored files]}}
      - {run: abx exec $S 'cat d/other; ls d/x', stdout: "2\ncache\nold\n"}
  - id: watching-follows-a-replaced-parent
    steps:
      - run: |
          arrives() { until [ "$(abx exec $S 'cat w/f 2>&1')" = $1 ]; do kill -0 $! || exit; sleep 0.05; done; }
          mkdir -p up/w; echo 1 > up/w/f; abx -q sync $S up/w w --watch >/dev/null & arrives 1
          echo 2 > up/w/f; arrives 2
          mv up old; mkdir -p up/w; echo 3 > up/w/f; arrives 3
          echo 4 > up/w/f; arrives 4; kill $!; wait $!

  - id: once-keeps-the-sandbox-when-a-download-fails
    sandbox: false
    steps:
      - {run: "touch out; abx -q once --download out 'mkdir out; echo only > out/copy' 2> said; echo $? >&2; sed -n 's/.* kill //p' said", creates: K, stderr: "1\n"}
      - {run: "grep -c 'up to 3600 s' said; rm out; grep '^  abx' said | sh >/dev/null; cat out/copy; abx list", stdout: "1\nonly\nNo sandboxes found\n"}

  - id: tracked-files-are-sent-whatever-git-would-ignore
    steps:
      - run: |
          git init -q r; cd r; mkdir -p sub/build; printf '*.log\nbuild/\n' > .gitignore; echo private.log > .abxignore
          touch sub/{tracked,untracked,private}.log sub/build/{tracked,untracked}; git add -f sub/{tracked.log,private.log,build/tracked}
          git init -q sub/inner; touch sub/inner/own.log; git -C sub/inner add own.log
          abx -q once --upload sub 'find . -type f | sort | xargs'
        stdout: "./build/tracked ./inner/own.log ./tracked.log\n"
      - run: abx sync $S r r
        stdout: "5 copied, 0 deleted, 0 unchanged\n"
        stderr: "Left out 3 ignored: sub/build/untracked, sub/private.log, sub/untracked.log\n"
      - run: abx exec $S 'cd r/sub; echo edited | tee tracked.log > untracked.log'; abx -q sync $S r r --pull --delete; cat r/sub/{tracked,untracked}.log
        stdout: "1 copied, 0 deleted, 4 unchanged\nedited\n"
  - id: ignore-rules-that-cannot-be-used-stop-the-transfer
    steps:
      - {run: 'mkdir d; touch d/.env; echo .env > d/.gitignore; chmod 0 d/.gitignore; abx once --upload d ls -A', status: 1, stdout: '', stderr: &unusable {has: [ignore rules, .gitignore]}}
      - {run: "rm -f d/.gitignore; { echo .env; head -c 300000 /dev/zero | tr '\\0' '?'; } > d/.gitignore; abx sync $S d d", status: 1, stderr: *unusable}
      - {run: "rm d/.gitignore; abx exec $S 'mkdir d; printf \".env\\n\\0\\0\\0\\377\" > d/.gitignore'; abx sync $S d d --pull --delete", status: 1, stderr: *unusable}
      - {run: ls -A d, stdout: ".env\n"}

  - id: a-signal-during-sync-leaves-nothing-behind
    on: [served]
    steps:
      - run: |
          mkdir d; touch d/f
          for mode in '' --watch; do
            abx -q sync $S d d $mode & until abx exec $S 'test -e d/.abx-partial-*/archive'; do sleep 0.05; done
            kill $!; wait $!; echo $? $(abx exec $S ls -A d)
          done
        faults: [{request: tar -x, do: stall}]
        stdout: "143\n0\n"
        stderr: {has: [Interrupted]}
  - id: a-signal-after-a-question-ends-the-command
    on: [served]
    steps:
      - run: abx sandbox files rm $S -p /tmp
        faults: [{request: /Stat, do: stall}]
        terminal: [{see: Delete /tmp, type: "y\r"}, {beside: sleep 1, type: "\x03"}]
        status: 130
  - id: a-download-ends-quietly-when-its-reader-leaves
    steps:
      - {run: "abx exec $S truncate -s 20M big; abx download $S big - | head -c1 >/dev/null; echo ${PIPESTATUS[0]}", stdout: "141\n"}
  - id: files-list-starts-at-the-users-home
    on: [local-root, alibaba]
    steps:
      - {run: "abx exec -u root $S 'install -d -o user /tmp/moved; sed -i s,/home/user,/tmp/moved, /etc/passwd; touch /tmp/moved/mine'"}
      - {run: abx -q sandbox files list $S, stdout: "mine\tfile\t0\n"}
      - {run: abx --json sandbox files list $S -r, json: {path: /tmp/moved, entries: [/tmp/moved, /tmp/moved/mine]}}
  - id: two-transfers-never-share-a-destination
    sandbox: false
    steps:
      - {run: abx once --download u/report --download i/report true, status: 2, stderr: {has: [u/report and i/report have the same destination]}}
      - {run: mkdir -p x/src y/src; abx -q once --upload x/src --upload y/src true, status: 2, stderr: {has: [x/src and y/src have the same destination]}}
      - {run: "touch x/src/a y/a; mkdir here; abx -q once --upload x --upload x/src/a --upload y/a --download a:here --download b:here touch b; ls here | xargs", stdout: "a b\n"}
      - run: abx once --download f:result --download g:result 'echo F > f; echo G > g' 2> said; echo $?; grep -c 'same destination' said
        stdout: "2\n1\n"
      - {run: abx -q list | cut -f1, creates: S}
      - {run: abx exec $S cat f; cat result, stdout: "F\nG\n"}
  - id: a-broken-link-is-no-empty-file
    steps:
      - {run: mkdir p; touch p/.env; ln -s gone p/.abxignore; abx sync $S p p, status: 1, stderr: {has: [.abxignore, does not exist]}}
      - {run: ln -s gone ~/.abx/config.toml; abx list > /dev/null; rm ~/.abx/config.toml, stderr: {has: [config.toml, does not exist]}}
  - id: sync-goes-round-a-directory-that-the-sandbox-cannot-read
    on: [local-root]
    sandbox: false
    steps:
      # The owner of `closed` has no id in the sandbox, so not even root can read it there.
      - {run: "mkdir -p q/closed here/closed; echo 1 > q/open; touch q/closed/theirs here/closed/ours; chmod 0 q/closed; chown 5 q/closed"}
      - {run: 'abx up dev --mount q:~/q:rw', creates: S}
      - {run: abx sync $S here q --pull --delete > /dev/null, status: 1, stderr: {has: ['closed: the directory cannot be read']}}
      - {run: cat here/open; ls here/closed, stdout: "1\nours\n"}
      - {run: rm -r here/closed; echo 2 > here/new; abx sync $S here q > /dev/null && abx exec $S cat q/new, stdout: "2\n"}
