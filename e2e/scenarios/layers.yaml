# Snapshots and forks: what they keep, what they cost, and that no layer is lost or left behind.
shared:
  - &no_layers {run: abx kill --all >/dev/null; ls -A ~, stdout: ''}
  - &tools {run: 'for tool in edit_tree tree_state; do abx exec $S "cat > $tool.py" < $E2E/peers/$tool.py; done'}
  - &stored 'stored() { du -sk ~/.abx | cut -f1; }'
defaults: {on: [local-root, local-user], sandbox: true}
scenarios:
  # There are more rounds than a root may have layers, so that they are merged on the way.
  - id: a-fork-has-the-same-tree-after-any-changes
    on: [local-root]
    needs: [/usr/bin/python3]
    steps:
      - *tools
      - run: |
          for round in {1..33}; do
            # The first rounds and the last ones copy a busy sandbox, and the others rename an idle one's layer.
            ((round == 1 || round == 31)) && abx exec -b $S sleep 1000 2>/dev/null
            ((round == 4)) && abx exec $S 'pkill sleep; while pgrep sleep; do :; done' >/dev/null
            expected=$(abx exec $S "python3 -S edit_tree.py tree $round; ((${round} % 3)) || python3 -S tree_state.py tree")
            last=$copy; copy=$(abx sandbox fork $S)
            ((round % 3)) || diff <(echo "$expected") <(abx exec $copy python3 -S tree_state.py tree) || exit
            [ -z "$last" ] || abx kill $last >/dev/null
          done
          (($(wc -l <<< "$expected") > 5 && $(ls ~/.abx/local/layers | wc -l) < 12))
      - *no_layers
  - id: successive-copies-of-a-busy-sandbox-are-exact
    needs: [/usr/bin/python3]
    steps:
      - *tools
      - run: |
          abx exec $S python3 -S edit_tree.py tree 0; abx -q sandbox snapshot create $S -n s0 >/dev/null; abx exec -b $S sleep 1000 2>/dev/null
          for round in {1..6}; do
            expected=$(abx exec $S "python3 -S edit_tree.py tree busy$round; python3 -S tree_state.py tree")
            abx sandbox snapshot create $S -n s$round >/dev/null
            diff <(echo "$expected") <(abx once -t s$round python3 -S tree_state.py tree) || exit
          done
          abx sandbox snapshot delete s{0..6} >/dev/null
      - *no_layers
  - id: only-what-changed-is-stored
    env: {STORED: *stored}
    steps:
      - {run: 'eval $STORED; abx sandbox fork $S -n 3 >/dev/null; (($(stored) < 1000)); ls ~/.abx/local', stdout: "sandboxes\n"}
      - {run: 'eval $STORED; abx exec $S "head -c 20M /dev/urandom > large"; before=$(stored); abx sandbox fork $S -n 3 >/dev/null; (($(stored) - before < 1000))'}
      - {run: abx sandbox logs $S | grep -c 'Sandbox started\|Process started', stdout: "2\n"}
      - run: |
          eval $STORED; abx exec $S 'head -c 20M /dev/urandom > second'; abx exec -b $S sleep 1000 2>/dev/null; before=$(stored)
          abx sandbox fork $S -n 3 >/dev/null; first=$(stored); abx exec $S 'echo small > third'; copy=$(abx sandbox fork $S)
          ((first - before < 22000 && $(stored) - first < 1000)) && abx exec $copy 'cat large second third | wc -c'
        stdout: "41943046\n"
      - *no_layers
  - id: a-later-write-never-shows-in-a-copy
    needs: [/usr/bin/python3]
    steps:
      - run: |
          abx exec -b $S python3 -c 'import mmap, os, time
          log = open("log", "wb", 0); file = open("mapped", "w+b", 0); file.write(b"0"); memory = mmap.mmap(file.fileno(), 1)
          for step in b"123":
              memory[0] = step; log.write(bytes([step])); os.mkdir(f"at{step - 48}")
              while not os.path.exists(f"go{step - 48}"): time.sleep(0.02)' 2>/dev/null
          for step in 1 2 3; do
            abx exec $S "until [ -e at$step ]; do sleep 0.02; done"; copies+=($(abx sandbox fork $S)); abx exec $S touch go$step
          done
          for copy in ${copies[@]}; do abx exec $copy 'echo $(cat log) $(cat mapped)'; done
        stdout: "1 1\n12 2\n123 3\n"
      - *no_layers
  - id: links-and-the-top-directories-survive
    on: [local-root]
    steps:
      - run: |
          abx exec $S 'mkdir a; touch one; ln one a/two; sudo chmod 775 /'; abx exec -b $S sleep 1000 2>/dev/null
          abx sandbox fork $S >/dev/null; abx exec $S mv a b; abx exec $(abx sandbox fork $S) 'test one -ef b/two && stat -c %a /'
        stdout: "775\n"
      - *no_layers
  - id: a-frozen-directory-can-be-moved
    steps:
      - {run: "abx exec $S 'mkdir -p a/b; echo x > a/b/f'; abx sandbox fork $S", creates: T}
      - {run: abx -q sandbox files mv $T -s a -d new/name >/dev/null; abx exec $T 'cat new/name/b/f; ls; stat -c %U new/name/b', stdout: "x\nnew\nuser\n"}
  - id: a-crash-during-a-fork-loses-nothing-and-leaks-no-layer
    on: [local-root]
    sandbox: false
    steps:
      - {run: abx up dev --keep, creates: S}
      - run: |
          supervisor() { for p in $(pgrep -x abx-sandbox); do [[ $(readlink /proc/$p/cwd) == */sandboxes/$S ]] && echo $p; done; }
          for round in {1..12}; do
            abx exec dev "echo $round >> f"; ((round % 3)) || abx exec -b dev sleep 100 2>/dev/null; victim=$(supervisor)
            abx sandbox fork $S &>/dev/null & ((round % 2)) && victim=$!
            sleep 0.0$((RANDOM % 9)); kill -9 $victim; wait $!
          done 2>/dev/null
          abx exec dev cat f | xargs
        stdout: "1 2 3 4 5 6 7 8 9 10 11 12\n"
      - {run: 'abx kill --all --state running,paused >/dev/null; abx list >/dev/null; ls -A ~', within: 10, stdout: ''}
  - id: a-full-disk-fails-the-copy-and-not-the-sandbox
    on: [local-root]
    needs: [unshare]
    sandbox: false
    steps:
      - run: |
          mkdir small; ABX_HOME=$PWD/small unshare -m bash -c 'mount -t tmpfs -o size=16m none small; S=$(abx create -d)
            abx exec $S "head -c 10M /dev/zero > f"; abx exec -b $S sleep 100 2>/dev/null; abx sandbox fork $S 2>&1 | grep -o "No space"
            ls small/local; abx exec $S "wc -c < f; ps -o state= -C sleep"; abx kill $S >/dev/null'
        stdout: "No space\nsandboxes\n10485760\nS\n"
  - id: up-from-and-restore
    on: [local-user, alibaba]
    allowlisted: true
    sandbox: false
    steps:
      - {run: abx up dev --metadata team=a --no-network -e COLOR=blue, creates: S}
      - {run: abx exec dev 'echo one > f'; abx sandbox snapshot create dev -n ready >/dev/null; abx exec dev 'echo two > f'; abx up try --from dev, creates: T}
      - {run: "abx exec try 'cat f; echo $COLOR'; abx info try; abx -q sandbox snapshot list | wc -l", stdout: {like: '^two\nblue\n(.|\n)*"denyOut"(.|\n)*"team": "a"(.|\n)*\n1\n$'}}
      - {run: abx restore dev base, status: 4, stderr: {has: [base]}}
      - {run: abx --json restore dev ready > result; grep -c $S result; abx up dev > id; grep -cf id result, stdout: "1\n1\n"}
      - {run: cat id, creates: R}
      - {run: abx exec dev cat f; abx info dev; abx -q list | wc -l, stdout: {like: '^one\n(.|\n)*"denyOut"(.|\n)*\n2\n$'}, within: 5}
      - {run: abx sandbox snapshot delete ready >/dev/null; abx exec dev cat f, stdout: "one\n"}
